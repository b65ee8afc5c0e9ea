"""Helpers of generated numba code: a value that holds eight neighbouring entries of an array.

LLVM vectorises plain loops well only when they are long, and the loops of a small network are not. It maps
these lanes to whatever vector registers the processor has.
"""

import operator
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_LANES = 8

# With AVX-512 a register holds all the lanes, and masks are free. Other processors need smaller tiles.
_WIDE = binding.get_process_triple().startswith("x86") and binding.get_host_cpu_features().get(
    "avx512f", False
)


def _primitive(function: Any) -> Any:
    """An operation written in LLVM. It is given the types of its arguments, after one of numba's own."""
    return intrinsic(function)


class _Lanes(types.Type):
    def __init__(self, dtype: Any):
        self.dtype = dtype
        super().__init__(f"lanes({dtype})")


def _spread(context: Any, builder: Any, value: Any, given: Any, wanted: Any) -> Any:
    """Converts a number or lanes to the type `wanted`."""
    if given == wanted or not isinstance(wanted, _Lanes):
        return context.cast(builder, value, given, wanted)
    vector = context.get_value_type(wanted)
    if isinstance(given, _Lanes):
        return (builder.fpext if wanted.dtype == types.float64 else builder.fptrunc)(value, vector)
    entry = context.cast(builder, value, given, wanted.dtype)
    first = builder.insert_element(vector(None), entry, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), _LANES)(None))


def _teach(operation: Any, emit: Any, compares: bool = False) -> None:
    """Extends a Python operator to lanes, beside other lanes or a number."""

    def typer(a: Any, b: Any) -> Any:
        lanes = [each for each in (a, b) if isinstance(each, _Lanes)]
        return (_Lanes(types.boolean) if compares else lanes[0]) if lanes else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = next(each for each in signature.args if isinstance(each, _Lanes))
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *[_spread(context, builder, value, given, lanes) for value, given in pairs])

    type_callable(operation)(lambda _: typer)
    for other in (_Lanes, types.Number, types.Boolean):
        lower_builtin(operation, _Lanes, other)(lower)
        if other is not _Lanes:
            lower_builtin(operation, other, _Lanes)(lower)


def _register() -> bool:
    @register_model(_Lanes)
    class Model(models.PrimitiveModel):
        def __init__(self, manager: Any, lanes: Any):
            entry = manager.lookup(lanes.dtype).get_value_type()
            super().__init__(manager, lanes, ir.VectorType(entry, _LANES))

    for name, method in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
        for prefix in ("", "i"):
            _teach(getattr(operator, prefix + name), getattr(ir.IRBuilder, method))
    for name, sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
        _teach(
            getattr(operator, name), lambda builder, a, b, sign=sign: builder.fcmp_ordered(sign, a, b), True
        )
    _teach(operator.ne, lambda builder, a, b: builder.fcmp_unordered("!=", a, b), True)
    _teach(operator.and_, ir.IRBuilder.and_)
    _teach(operator.or_, ir.IRBuilder.or_)
    _teach(operator.xor, ir.IRBuilder.xor)
    type_callable(operator.neg)(lambda _: lambda a: a if isinstance(a, _Lanes) else None)
    lower_builtin(operator.neg, _Lanes)(lambda _, builder, signature, values: builder.fneg(values[0]))
    return True


_REGISTERED = _register()


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Where the lanes at some subscripts start, and how many entries of that row are left from there."""
    array = context.make_array(signature.args[0])(context, builder, values[0])
    subscripts = cgutils.unpack_tuple(builder, values[1])
    strides = cgutils.unpack_tuple(builder, array.strides)
    pointer = builder.bitcast(array.data, ir.IntType(8).as_pointer())
    for subscript, stride in zip(subscripts[:-1], strides, strict=False):
        pointer = builder.gep(pointer, [builder.mul(subscript, stride)])
    pointer = builder.gep(builder.bitcast(pointer, array.data.type), [subscripts[-1]])
    vector = context.get_value_type(_Lanes(signature.args[0].dtype))
    left = builder.sub(cgutils.unpack_tuple(builder, array.shape)[-1], subscripts[-1])
    return builder.bitcast(pointer, vector.as_pointer()), left


def _mask(context: Any, builder: Any, count: Any) -> Any:
    counts = _spread(context, builder, count, types.int64, _Lanes(types.int64))
    return builder.icmp_signed("<", counts.type(list(range(_LANES))), counts)


def _unless_full(builder: Any, count: Any, full: Any, partial: Any) -> Any:
    """What `partial` emits, unless `count` covers all lanes and masks are dear: then what `full` does."""
    if _WIDE:
        return partial()
    results = []
    is_full = builder.icmp_signed(">=", count, count.type(_LANES))
    with builder.if_else(is_full, likely=True) as branches:
        for branch, emit in zip(branches, (full, partial), strict=True):
            with branch:
                results.append((emit(), builder.block))
    chosen = builder.phi(results[0][0].type)
    for result in results:
        chosen.add_incoming(*result)
    return chosen


def _llvm(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}"), arguments)


def _ask_for(builder: Any, pointer: Any, ahead: int) -> None:
    word = ir.IntType(32)
    place = builder.gep(builder.bitcast(pointer, cgutils.voidptr_t), [word(ahead)])
    _llvm(builder, "prefetch.p0", ir.VoidType(), place, word(0), word(3), word(1))


def _masked(context: Any, builder: Any, lanes: Any, pointer: Any, count: Any) -> Any:
    vector, name = context.get_value_type(lanes), f"masked.load.v{_LANES}f{lanes.dtype.bitwidth}.p0"
    mask = _mask(context, builder, count)
    return _llvm(builder, name, vector, pointer, ir.IntType(32)(1), mask, vector(None))


@_primitive
def _prefetch(_: Any, array: Any, subscripts: Any) -> Any:
    """Asks for the memory of an entry, which need not exist."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        _ask_for(builder, _address(context, builder, signature, values)[0], 0)

    return types.void(array, types.UniTuple(types.int64, array.ndim)), emit


@_primitive
def _read(_: Any, array: Any, subscripts: Any) -> Any:
    """Entries along the last axis of a contiguous array; 0 beyond its end. Of no array, None."""
    if array == types.none:
        return types.none(array, subscripts), lambda context, *_: context.get_dummy_value()

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer, left = _address(context, builder, signature, values)
        return _unless_full(
            builder,
            left,
            lambda: builder.load(pointer, typ=context.get_value_type(signature.return_type), align=1),
            lambda: _masked(context, builder, signature.return_type, pointer, left),
        )

    return _Lanes(array.dtype)(array, types.UniTuple(types.int64, array.ndim)), emit


@_primitive
def _load(_: Any, array: Any, subscripts: Any) -> Any:
    """As `_read`, of an array that is gone through in order. From main memory, masked loads measure faster."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer, left = _address(context, builder, signature, values)
        # Some processors do not read ahead of masked loads by themselves.
        _ask_for(builder, pointer, 2048)
        return _masked(context, builder, signature.return_type, pointer, left)

    return _Lanes(array.dtype)(array, types.UniTuple(types.int64, array.ndim)), emit


@_primitive
def _fetch(_: Any, array: Any, subscripts: Any) -> Any:
    """As `_read`, from an array made by `_rooms`: lanes beyond the last entry hold anything."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = _address(context, builder, signature, values)[0]
        return builder.load(pointer, typ=context.get_value_type(signature.return_type), align=1)

    return _Lanes(array.dtype)(array, types.UniTuple(types.int64, array.ndim)), emit


@_primitive
def _store(_: Any, array: Any, subscripts: Any, value: Any) -> Any:
    """Writes all lanes, so the array must be one made by `_rooms`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = _spread(context, builder, values[2], value, _Lanes(array.dtype))
        builder.store(lanes, _address(context, builder, signature, values)[0], align=1)

    return types.void(array, types.UniTuple(types.int64, array.ndim), value), emit


@_primitive
def _any(_: Any, count: Any, truths: Any) -> Any:
    """Whether one of the first `count` lanes is true."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(
            builder.and_(_mask(context, builder, values[0]), values[1]), ir.IntType(_LANES)
        )
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(types.int64, truths), emit


@_primitive
def _like(_: Any, model: Any, value: Any) -> Any:
    """The value in the precision of `model`; as lanes if that is an array or lanes."""
    wanted = _Lanes(model.dtype) if isinstance(model, types.Array | _Lanes) else types.float64
    return wanted(model, value), lambda context, builder, _, v: _spread(context, builder, v[1], value, wanted)


@_primitive
def _double(_: Any, value: Any) -> Any:
    wanted = _Lanes(types.float64) if isinstance(value, _Lanes) else types.float64
    return wanted(value), lambda context, builder, _, v: _spread(context, builder, v[0], value, wanted)


@_primitive
def _where(_: Any, condition: Any, yes: Any, no: Any) -> Any:
    """A choice without a branch."""
    plain = _Lanes(types.float64) if isinstance(condition, _Lanes) else types.float64
    wanted = next((each for each in (yes, no) if isinstance(each, _Lanes)), plain)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values[1:], (yes, no), strict=True)
        return builder.select(values[0], *[_spread(context, builder, v, given, wanted) for v, given in pairs])

    return wanted(types.unliteral(condition), yes, no), emit


@_primitive
def _first(_: Any, count: Any, value: Any) -> Any:
    """The first `count` lanes, and 0 in the others."""
    wanted = value if isinstance(value, _Lanes) else _Lanes(types.float64)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = _spread(context, builder, values[1], value, wanted)
        return _unless_full(
            builder,
            values[0],
            lambda: lanes,
            lambda: builder.select(_mask(context, builder, values[0]), lanes, lanes.type(None)),
        )

    return wanted(types.int64, value), emit


def _instruction(function: str, value: Any) -> Any:
    wanted = value if isinstance(value, _Lanes) else types.float64
    kind = f"v{_LANES}f{value.dtype.bitwidth}" if isinstance(value, _Lanes) else "f64"
    return wanted(wanted), lambda context, builder, _, v: _llvm(
        builder, f"{function}.{kind}", v[0].type, v[0]
    )


@_primitive
def _sqrt(_: Any, value: Any) -> Any:
    return _instruction("sqrt", value)


@_primitive
def _abs(_: Any, value: Any) -> Any:
    return _instruction("fabs", value)


def _shuffled(builder: Any, a: Any, b: Any, places: list[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.VectorType(ir.IntType(32), _LANES)(places))


@_primitive
def _total(_: Any, lanes: Any) -> Any:
    """The sum of the lanes, neighbours first."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (value,) = values
        for distance in (1, 2, 4):
            value = builder.fadd(
                value, _shuffled(builder, value, value, [i ^ distance for i in range(_LANES)])
            )
        return builder.extract_element(value, ir.IntType(32)(0))

    return lanes.dtype(lanes), emit


def _exchanged(builder: Any, a: Any, b: Any, distance: int) -> list[Any]:
    """One stage of a transposition: the two trade every other run of `distance` lanes."""
    low = [_LANES + i - distance if i & distance else i for i in range(_LANES)]
    return [_shuffled(builder, a, b, low), _shuffled(builder, a, b, [i + distance for i in low])]


@_primitive
def _totals(_: Any, rows: Any) -> Any:
    """Four sets of lanes to the sums of their halves; two of those to the sums of all eight sets."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        parts = cgutils.unpack_tuple(builder, values[0])
        for distance in (1, 2) if len(parts) == 4 else (4,):
            pairs = zip(parts[::2], parts[1::2], strict=True)
            parts = [builder.fadd(*_exchanged(builder, a, b, distance)) for a, b in pairs]
        return parts[0]

    return rows.dtype(rows), emit


@_primitive
def _transposed(_: Any, rows: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        parts = cgutils.unpack_tuple(builder, values[0])
        for distance in (1, 2, 4):
            for i in (i for i in range(_LANES) if not i & distance):
                parts[i], parts[i + distance] = _exchanged(builder, parts[i], parts[i + distance], distance)
        return context.make_tuple(builder, rows, parts)

    return rows(rows), emit


@_primitive
def _as_exponent(_: Any, value: Any) -> Any:
    """The double whose exponent field is the lowest bits of this one."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        whole = _Lanes(types.int64) if isinstance(value, _Lanes) else types.int64
        bits = builder.bitcast(values[0], context.get_value_type(whole))
        places = _spread(context, builder, ir.IntType(64)(52), types.int64, whole)
        return builder.bitcast(builder.shl(bits, places), values[0].type)

    return value(value), emit
