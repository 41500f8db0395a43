"""Functions of vectors, built from arithmetic alone so that every CPU gives the same bits."""

from neurula.core.jit import inline
from neurula.core.simd import Vector, where

# tanh(x) = x P(x^2) / Q(x^2), a minimax fit up to TANH_RANGE. Highest power first. Exported
# controllers use the same numbers.
TANH_RANGE = 9.0
TANH_NUMERATOR = (1.4333032e-08, 2.129939e-05, 0.0035370789, 0.1341586, 1.0)
TANH_DENOMINATOR = (8.171891e-07, 0.0003353773, 0.026034493, 0.46749187, 1.0)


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
