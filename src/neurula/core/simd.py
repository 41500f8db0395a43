"""Vectors for kernels: `LANES` numbers that behave like one.

Numba's vectoriser gives up on most of our loops. These values lower to portable LLVM vectors, which
map onto whatever registers the CPU has and give the same results on all of them.

Vectors support `+ - * /`, comparisons, `& | ^ ~ << >>`, unary `-` and `abs`. A plain number beside
a vector takes the vector's type; two vectors must have the same type. Comparisons give masks.
None of these functions can be called from Python, and none checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16
Vector = Any  # For annotations: only Numba sees the real type.
_INT32 = ir.IntType(32)


class _Vector(types.Type):
    def __init__(self, dtype: Any, width: int = LANES) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"vector({dtype} x {width})")

    @property
    def mangling_args(self) -> Any:
        return "vector", (self.dtype, self.width)


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.width))


def _common_type(*operands: Any) -> _Vector | None:
    """Return the one vector type among `operands`, if the others can be converted to it."""
    vectors = {operand for operand in operands if isinstance(operand, _Vector)}
    if len(vectors) != 1:
        return None
    (vector,) = vectors
    scalars = types.Number if isinstance(vector.dtype, types.Float) else types.Integer
    fits = all(isinstance(operand, (_Vector, scalars, types.Boolean)) for operand in operands)
    return vector if fits else None


def _spread(context: Any, builder: Any, value: Any, given: Any, vector: Any) -> Any:
    if isinstance(given, _Vector):
        return value
    blank = ir.Constant(context.get_value_type(vector), ir.Undefined)
    value = context.cast(builder, value, given, vector.dtype)
    first = builder.insert_element(blank, value, _INT32(0))
    return builder.shuffle_vector(first, blank, ir.VectorType(_INT32, vector.width)(None))


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _define_binary(symbols: tuple[Any, ...], on_floats: str, on_integers: str, *test: str) -> None:
    """Teach Numba an operator, given the names of its LLVM instructions."""

    def typer(left: Any, right: Any) -> Any:
        vector = _common_type(left, right)
        if vector and (on_floats if isinstance(vector.dtype, types.Float) else on_integers):
            return _Vector(types.boolean, vector.width) if test else vector
        return None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector: Any = _common_type(*signature.args)
        pairs = zip(values, signature.args, strict=True)
        operands = [_spread(context, builder, *pair, vector) for pair in pairs]
        instruction = on_floats if isinstance(vector.dtype, types.Float) else on_integers
        return getattr(builder, instruction)(*test, *operands)

    for symbol in symbols:
        type_callable(symbol)(lambda _: typer)
        lower_builtin(symbol, _Vector, types.Any)(lower)
        lower_builtin(symbol, types.Number, _Vector)(lower)
        lower_builtin(symbol, types.Boolean, _Vector)(lower)


_define_binary((operator.add, operator.iadd), "fadd", "add")
_define_binary((operator.sub, operator.isub), "fsub", "sub")
_define_binary((operator.mul, operator.imul), "fmul", "mul")
_define_binary((operator.truediv, operator.itruediv), "fdiv", "")
_define_binary((operator.and_, operator.iand), "", "and_")
_define_binary((operator.or_, operator.ior), "", "or_")
_define_binary((operator.xor, operator.ixor), "", "xor")
_define_binary((operator.lshift,), "", "shl")
_define_binary((operator.rshift,), "", "ashr")
_define_binary((operator.lt,), "fcmp_ordered", "icmp_signed", "<")
_define_binary((operator.le,), "fcmp_ordered", "icmp_signed", "<=")
_define_binary((operator.gt,), "fcmp_ordered", "icmp_signed", ">")
_define_binary((operator.ge,), "fcmp_ordered", "icmp_signed", ">=")
_define_binary((operator.eq,), "fcmp_ordered", "icmp_signed", "==")
_define_binary((operator.ne,), "fcmp_unordered", "icmp_signed", "!=")


def _define_unary(symbol: Any, on_floats: Any, on_integers: Any) -> None:
    def emitter(vector: Any) -> Any:
        return on_floats if isinstance(vector.dtype, types.Float) else on_integers

    @type_callable(symbol)
    def typer(_: Any) -> Any:
        return lambda vector: vector if isinstance(vector, _Vector) and emitter(vector) else None

    @lower_builtin(symbol, _Vector)
    def lower(_: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emitter(signature.args[0])(builder, values[0])


def _float_function(name: str) -> Callable[[Any, Any], Any]:
    def emit(builder: Any, value: Any) -> Any:
        suffix = f"v{value.type.count}{value.type.element.intrinsic_name}"
        return _call(builder, f"llvm.{name}.{suffix}", value.type, value)

    return emit


_define_unary(operator.neg, ir.IRBuilder.fneg, lambda builder, x: builder.sub(x.type(None), x))
_define_unary(operator.invert, None, ir.IRBuilder.not_)
_define_unary(abs, _float_function("fabs"), None)


@intrinsic
def sqrt(_: Any, vector: Any) -> Any:
    """Return the square root of each lane."""
    return vector(vector), lambda _, builder, __, args: _float_function("sqrt")(builder, args[0])


def _address(context: Any, builder: Any, signature: Any, args: Any, vector: _Vector) -> Any:
    """Point at `array[index]`, a row of one vector; `index` is an integer or a tuple of them."""
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, args[0])
    if isinstance(index_type, types.BaseTuple):
        indices = zip(cgutils.unpack_tuple(builder, args[1]), index_type, strict=True)
    else:
        indices = zip([args[1]], [index_type], strict=True)
    row = context.get_constant(types.intp, 0)
    for extent, index in zip(cgutils.unpack_tuple(builder, array.shape), indices, strict=False):
        row = builder.add(builder.mul(row, extent), context.cast(builder, *index, types.intp))
    first = builder.gep(array.data, [builder.mul(row, row.type(vector.width))], inbounds=True)
    return builder.bitcast(first, context.get_value_type(vector).as_pointer())


def _is_row_index(array: Any, index: Any) -> bool:
    count = len(index) if isinstance(index, types.BaseTuple) else 1
    return array.layout == "C" and array.ndim in (count, count + 1)


def loader(width: int) -> Any:
    """Return a `load` for arrays whose last axis is `width` long."""

    @intrinsic
    def load(_: Any, array: Any, index: Any) -> Any:
        """Return `array[index]` as a vector. Row 0 of a flat array is its first vector."""
        vector = _Vector(array.dtype, width)

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.load(_address(context, builder, signature, args, vector), align=1)

        return (vector(array, index), emit) if _is_row_index(array, index) else None

    return load


load = loader(LANES)


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Set the row `array[index]` to a vector or a number, converted to the array's type."""
    vector = _Vector(array.dtype, getattr(value, "width", LANES))

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        row = _convert(context, builder, args[2], signature.args[2], vector)
        builder.store(row, _address(context, builder, signature, args, vector), align=1)

    return (types.void(array, index, value), emit) if _is_row_index(array, index) else None


@intrinsic
def gather_words(_: Any, rows: Any, columns: Any) -> Any:
    """Return for each lane the four bytes from `rows[lane, columns[lane]]` on, as an int32."""
    vector = _Vector(types.int32)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array = context.make_array(rows)(context, builder, args[0])
        length = builder.trunc(builder.extract_value(array.shape, 1), _INT32)
        kind = context.get_value_type(vector)
        lengths = _spread(context, builder, length, types.int32, vector)
        offsets = builder.add(builder.mul(kind(list(range(LANES))), lengths), args[1])
        result = kind(ir.Undefined)
        for lane in map(_INT32, range(LANES)):
            offset = builder.zext(builder.extract_element(offsets, lane), ir.IntType(64))
            word = builder.bitcast(builder.gep(array.data, [offset]), _INT32.as_pointer())
            result = builder.insert_element(result, builder.load(word, align=1), lane)
        return result

    fits = rows.dtype == types.uint8 and rows.layout == "C" and columns == vector
    return (vector(rows, columns), emit) if fits else None


@intrinsic
def where(_: Any, mask: Any, if_true: Any, if_false: Any) -> Any:
    """Choose per lane. Two plain integers give int32, and two other numbers float64."""
    whole = isinstance(if_true, types.Integer) and isinstance(if_false, types.Integer)
    plain = not isinstance(if_true, _Vector) and not isinstance(if_false, _Vector)
    fallback = _Vector(types.int32 if whole else types.float64, mask.width)
    vector = fallback if plain else _common_type(if_true, if_false)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = zip(args[1:], signature.args[1:], strict=True)
        return builder.select(args[0], *(_spread(context, builder, *p, vector) for p in pairs))

    return (vector(mask, if_true, if_false), emit) if vector else None


@intrinsic
def bits(_: Any, mask: Any) -> Any:
    """Return a mask as an integer whose bit k is lane k."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(mask.width)), ir.IntType(64))

    return types.int64(mask), emit


@intrinsic
def lowest_bit(_: Any, number: Any) -> Any:
    """Return the position of the lowest set bit. `number &= number - 1` then clears it."""
    true = ir.IntType(1)(1)
    return types.int64(types.int64), lambda _, builder, __, args: builder.cttz(args[0], true)


@intrinsic
def keep_rolled(_: Any) -> Any:
    """Stop LLVM unrolling this loop. For a few rounds, that only adds set-up and compile time."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        nothing = ir.InlineAsm(ir.FunctionType(ir.VoidType(), []), "", "", side_effect=True)
        builder.call(nothing, [], attrs=("convergent", "nounwind"))

    return types.void(), emit


def _convert(context: Any, builder: Any, value: Any, given: Any, vector: _Vector) -> Any:
    if not isinstance(given, _Vector) or given == vector:
        return _spread(context, builder, value, given, vector)
    source, target = given.dtype, vector.dtype
    signed = getattr(source, "signed", False)
    wider = target.bitwidth > getattr(source, "bitwidth", 1)
    if isinstance(source, types.Float) and isinstance(target, types.Float):
        instruction = "fpext" if wider else "fptrunc"
    elif isinstance(source, types.Float):
        instruction = "fptosi"
    elif isinstance(target, types.Float):
        instruction = "sitofp" if signed else "uitofp"
    else:
        instruction = ("sext" if signed else "zext") if wider else "trunc"
    return getattr(builder, instruction)(value, context.get_value_type(vector))


def _converter(dtype: Any) -> Any:
    @intrinsic
    def convert(_: Any, value: Any) -> Any:
        """Convert a vector or mask, or spread a number over all lanes."""
        vector = _Vector(dtype, getattr(value, "width", LANES))

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return _convert(context, builder, args[0], signature.args[0], vector)

        return vector(value), emit

    return convert


int32s, float32s, float64s = map(_converter, (types.int32, types.float32, types.float64))
