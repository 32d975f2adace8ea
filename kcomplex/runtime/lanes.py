"""Vectors of sixteen float or uint32 lanes, as values inside kernels.

LLVM lowers them to whatever SIMD the processor has. Every operation is exact IEEE or integer
arithmetic in a fixed order, so all processors compute the same bits. The arithmetic operators
work lane by lane, and spread a scalar operand over the lanes. Nothing here checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike, NDArray

Lanes: TypeAlias = Any

WIDTH = 16
BUCKET_WORDS = 8
CACHE_LINE_BYTES = 64

_INT = ir.IntType(32)
_TRANSPOSITION = (
    (1, [0, 8, 1, 9, 4, 12, 5, 13], 2),
    (2, [0, 1, 8, 9, 4, 5, 12, 13], 2),
    (4, [0, 1, 2, 3, 8, 9, 10, 11], 4),
)


class _LanesType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


_FLOATS, _WORDS = _LanesType(types.float32), _LanesType(types.uint32)


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _LanesType) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, WIDTH))


def aligned_zeros(count: int, dtype: DTypeLike) -> NDArray[Any]:
    """`count` zeros of four bytes each that start on a cache line."""
    spare = np.zeros(count + WIDTH, dtype)
    start = -spare.ctypes.data % CACHE_LINE_BYTES // 4
    return spare[start : start + count]


class _Emitter:
    """LLVM's builder, with the arguments of the call that is being compiled."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self.context, self.builder, self.values = context, builder, values
        self.types, self.result = signature.args, signature.return_type

    def address(self, argument: int, index: Any, pointee: Any = None) -> Any:
        make = self.context.make_array(self.types[argument])
        array = make(self.context, self.builder, self.values[argument])
        pointer = self.builder.gep(array.data, [index])
        return self.builder.bitcast(pointer, pointee.as_pointer()) if pointee else pointer

    def spread(self, argument: int, lanes: _LanesType) -> Any:
        value, kind = self.values[argument], self.types[argument]
        if isinstance(kind, _LanesType):
            return value
        scalar = self.context.cast(self.builder, value, kind, lanes.dtype)
        return self.pick(self.builder.insert_element(self.empty(lanes), scalar, _INT(0)), [0] * 16)

    def pick(self, vector: Any, lanes: list[int], second: Any = None) -> Any:
        order = ir.Constant(ir.VectorType(_INT, len(lanes)), lanes)
        return self.builder.shuffle_vector(vector, second or vector, order)

    def transpose(self, rows: list[Any]) -> list[Any]:
        """Transpose 8 x 8 words in three rounds, each one instruction a row on x86."""
        for distance, lanes, shift in _TRANSPOSITION:
            before = rows.copy()
            for row in (row for row in range(BUCKET_WORDS) if not row & distance):
                first, second = before[row], before[row + distance]
                rows[row] = self.pick(first, lanes, second)
                rows[row + distance] = self.pick(first, [lane + shift for lane in lanes], second)
        return [rows[row] for row in (0, 2, 1, 3, 4, 6, 5, 7)]

    def empty(self, lanes: _LanesType) -> Any:
        return ir.Constant(self.context.get_value_type(lanes), None)

    def lane_addresses(self) -> list[Any]:
        """The addresses of `array[indices[lane] + offset]`, from the first three arguments."""
        base, wide = self.address(0, self.values[2]), self.values[2].type
        indices = [self.builder.extract_element(self.values[1], _INT(k)) for k in range(WIDTH)]
        return [self.builder.gep(base, [self.builder.zext(index, wide)]) for index in indices]


def _emits(signature: Any, emit: Callable[[_Emitter], Any]) -> tuple[Any, Any]:
    return signature, lambda *arguments: emit(_Emitter(*arguments))


@intrinsic
def load(_typing: Any, array: Any, start: Any) -> Any:
    """`array[start : start + WIDTH]`."""

    def emit(call: _Emitter) -> Any:
        vector = call.empty(call.result).type
        return call.builder.load(call.address(0, call.values[1], vector), align=4)

    return _emits(_LanesType(array.dtype)(array, types.intp), emit)


@intrinsic
def store(_typing: Any, array: Any, start: Any, lanes: Any) -> Any:
    """`array[start : start + WIDTH] = lanes`."""

    def emit(call: _Emitter) -> None:
        _, index, vector = call.values
        call.builder.store(vector, call.address(0, index, vector.type), align=4)

    return _emits(types.void(array, types.intp, _LanesType(array.dtype)), emit)


@intrinsic
def gather(_typing: Any, array: Any, indices: Any, offset: Any) -> Any:
    """`array[indices + offset]`."""

    def emit(call: _Emitter) -> Any:
        vector = call.empty(call.result)
        for lane, address in enumerate(call.lane_addresses()):
            vector = call.builder.insert_element(vector, call.builder.load(address), _INT(lane))
        return vector

    return _emits(_LanesType(array.dtype)(array, _WORDS, types.intp), emit)


@intrinsic
def buckets_to_rows(
    _typing: Any, table: Any, indices: Any, offset: Any, rows: Any, keep: Any
) -> Any:
    """Transpose each lane's bucket, the BUCKET_WORDS from `table[index + offset]`, into `rows`.

    Row k, at `rows[k * WIDTH]`, gets word k of every bucket, masked with the lanes `keep`.
    """

    def emit(call: _Emitter) -> None:
        bucket = ir.VectorType(_INT, BUCKET_WORDS)
        pointers = [call.builder.bitcast(at, bucket.as_pointer()) for at in call.lane_addresses()]
        buckets = [call.builder.load(pointer, align=4) for pointer in pointers]
        halves = call.transpose(buckets[:BUCKET_WORDS]), call.transpose(buckets[BUCKET_WORDS:])
        for word, (lower, upper) in enumerate(zip(*halves, strict=True)):
            row = call.builder.and_(call.pick(lower, list(range(WIDTH)), upper), call.values[4])
            call.builder.store(row, call.address(3, _INT(word * WIDTH), row.type), align=4)

    return _emits(types.void(table, _WORDS, types.intp, rows, _WORDS), emit)


@intrinsic
def rows_to_buckets(_typing: Any, table: Any, indices: Any, offset: Any, rows: Any) -> Any:
    """The reverse of `buckets_to_rows`."""

    def emit(call: _Emitter) -> None:
        bucket = ir.VectorType(_INT, BUCKET_WORDS)
        buckets = []
        for half in (0, BUCKET_WORDS):
            starts = range(half, BUCKET_WORDS * WIDTH, WIDTH)
            pointers = [call.address(3, _INT(start), bucket) for start in starts]
            buckets += call.transpose([call.builder.load(at, align=4) for at in pointers])
        for words, address in zip(buckets, call.lane_addresses(), strict=True):
            call.builder.store(words, call.builder.bitcast(address, bucket.as_pointer()), align=4)

    return _emits(types.void(table, _WORDS, types.intp, rows), emit)


@intrinsic
def with_lane(_typing: Any, lanes: Any, lane: Any, value: Any) -> Any:
    """`lanes` with one of them replaced."""

    def emit(call: _Emitter) -> Any:
        return call.builder.insert_element(call.values[0], call.values[2], call.values[1])

    return _emits(lanes(lanes, types.intp, lanes.dtype), emit)


@intrinsic
def prefetch(_typing: Any, array: Any, index: Any) -> Any:
    """Start to bring `array[index]` into the cache."""

    def emit(call: _Emitter) -> None:
        pointer = call.address(0, call.values[1], ir.IntType(8))
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(call.builder.module, kind, "llvm.prefetch.p0")
        call.builder.call(function, [pointer, _INT(1), _INT(3), _INT(1)])

    return _emits(types.void(array, types.intp), emit)


@intrinsic
def total(_typing: Any, lanes: Any) -> Any:
    """The sum of float lanes, by folding them in half."""

    def emit(call: _Emitter) -> Any:
        vector = call.values[0]
        for half in (8, 4, 2, 1):
            lower, upper = list(range(half)), list(range(half, 2 * half))
            vector = call.builder.fadd(call.pick(vector, lower), call.pick(vector, upper))
        return call.builder.extract_element(vector, _INT(0))

    return _emits(types.float32(_FLOATS), emit)


@intrinsic
def if_below(_typing: Any, left: Any, right: Any, yes: Any, no: Any) -> Any:
    """`yes` in the lanes where `left < right`, else `no`. Words compare as signed."""
    result = next((kind for kind in (yes, no) if isinstance(kind, _LanesType)), left)

    def emit(call: _Emitter) -> Any:
        compare = call.builder.fcmp_ordered if left == _FLOATS else call.builder.icmp_signed
        below = compare("<", call.values[0], call.spread(1, left))
        return call.builder.select(below, call.spread(2, result), call.spread(3, result))

    return _emits(result(left, types.unliteral(right), *map(types.unliteral, (yes, no))), emit)


def _conversion(source: _LanesType, target: _LanesType, instruction: str) -> Any:
    def emit(call: _Emitter) -> Any:
        return getattr(call.builder, instruction)(call.values[0], call.empty(target).type)

    def convert(_typing: Any, lanes: Any) -> Any:
        return _emits(target(source), emit)

    convert.__name__ = f"{instruction}_{target.dtype}"
    return intrinsic(convert)


to_floats = _conversion(_WORDS, _FLOATS, "sitofp")
to_words = _conversion(_FLOATS, _WORDS, "fptosi")
bits_of = _conversion(_FLOATS, _WORDS, "bitcast")
from_bits = _conversion(_WORDS, _FLOATS, "bitcast")


def _define(operation: Any, on_floats: str, on_words: str) -> None:
    def result(left: Any, right: Any) -> Any:
        return next((kind for kind in (left, right) if isinstance(kind, _LanesType)), None)

    def lower(*arguments: Any) -> Any:
        call = _Emitter(*arguments)
        real = isinstance(call.result.dtype, types.Float)
        instruction = getattr(call.builder, on_floats if real else on_words)
        return instruction(call.spread(0, call.result), call.spread(1, call.result))

    type_callable(operation)(lambda _context: result)
    for operands in (_LanesType,) * 2, (_LanesType, types.Number), (types.Number, _LanesType):
        lower_builtin(operation, *operands)(lower)


_define(operator.add, "fadd", "add")
_define(operator.sub, "fsub", "sub")
_define(operator.mul, "fmul", "mul")
_define(operator.truediv, "fdiv", "udiv")
_define(operator.and_, "", "and_")
_define(operator.or_, "", "or_")
_define(operator.xor, "", "xor")
_define(operator.lshift, "", "shl")
_define(operator.rshift, "", "lshr")
