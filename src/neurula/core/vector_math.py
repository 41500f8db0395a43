"""Functions of vectors, built from arithmetic alone so that every CPU gives the same bits."""

import math

from neurula.core.jit import inline
from neurula.core.simd import Vector, bits, where

# tanh(x) = x P(x^2) / Q(x^2), a minimax fit up to TANH_RANGE. Highest power first. Exported
# controllers use the same numbers.
TANH_RANGE = 9.0
TANH_NUMERATOR = (1.4333032e-08, 2.129939e-05, 0.0035370789, 0.1341586, 1.0)
TANH_DENOMINATOR = (8.171891e-07, 0.0003353773, 0.026034493, 0.46749187, 1.0)

# Taylor series of sin(x) / x and cos(x) in x^2, lowest power first: enough for |x| <= pi / 4.
_SINE = tuple((-1) ** power / math.factorial(2 * power + 1) for power in range(8))
_COSINE = tuple((-1) ** power / math.factorial(2 * power) for power in range(8))
_ROUNDER = 1.5 * 2.0**52  # Adding this and taking it away rounds a float64 to a whole number.


@inline
def clip(values: Vector, low: float, high: float) -> Vector:
    """Limit each lane to [low, high]. NaN becomes `low`."""
    values = where(values > low, values, low)
    return where(values < high, values, high)


@inline
def polynomial(x: Vector, coefficients: tuple[float, ...]) -> Vector:
    """Evaluate by Horner's rule, highest power first."""
    total = x * coefficients[0] + coefficients[1]
    for power in range(2, len(coefficients)):
        total = total * x + coefficients[power]
    return total


@inline
def tanh(x: Vector) -> Vector:
    """Return tanh to within 4e-7, several times faster than the C library's."""
    x = clip(x, -TANH_RANGE, TANH_RANGE)
    square = x * x
    ratio = x * polynomial(square, TANH_NUMERATOR) / polynomial(square, TANH_DENOMINATOR)
    return clip(ratio, -1.0, 1.0)


@inline
def _estrin(x: Vector, terms: tuple[float, ...]) -> Vector:
    """Sum eight terms, lowest power first, in three rounds where Horner's rule needs seven."""
    square = x * x
    low = (terms[0] + terms[1] * x) + (terms[2] + terms[3] * x) * square
    high = (terms[4] + terms[5] * x) + (terms[6] + terms[7] * x) * square
    return low + high * (square * square)


@inline
def _small_sin_cos(angle: Vector) -> tuple[Vector, Vector]:
    square = angle * angle
    return angle * _estrin(square, _SINE), _estrin(square, _COSINE)


@inline
def sin_cos(angle: Vector) -> tuple[Vector, Vector]:
    """Return the sine and cosine of float64 angles, to within 2e-15 for a few turns either way."""
    if not bits(abs(angle) > 0.78):  # Under pi / 4, where the general case gives the same bits.
        return _small_sin_cos(angle)
    quarters = (angle * (2 / math.pi) + _ROUNDER) - _ROUNDER
    sine, cosine = _small_sin_cos(angle - quarters * (math.pi / 2))
    quadrant = quarters - 4 * ((quarters / 4 + _ROUNDER) - _ROUNDER)  # From -2 to 2.
    along = 1 - abs(quadrant)  # The cosine and sine of the whole quarter turns: -1, 0 or 1.
    across = where(along == 0, quadrant, 0)
    return sine * along + cosine * across, cosine * along - sine * across
