"""The vector instructions that the transformer needs beyond those of `runtime/lanes.py`.

A tile is a small product of integer matrices. Integer sums are exact in any order, so a processor's
dot-product instructions give the same tile as plain multiplications do. Nothing here checks bounds.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from kcomplex.runtime.lanes import WIDTH

TILE_ROWS, TILE_COLUMNS = 6, 64  # With AVX-512 that is 24 of the 32 registers.

_WORD, _HALF = ir.IntType(32), ir.IntType(16)


def _pick(builder: Any, vector: Any, lanes: Any) -> Any:
    order = list(lanes)
    return builder.shuffle_vector(vector, vector, ir.VectorType(_WORD, len(order))(order))


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any, pointee: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), pointee.as_pointer())


def _pair_products(builder: Any, left: Any, right: Any) -> Any:
    """The sums of neighbouring products of 16-bit integers, in the form LLVM knows as pmaddwd."""
    count = left.type.count
    wide = ir.VectorType(_WORD, count)
    products = builder.mul(builder.sext(left, wide), builder.sext(right, wide))
    even, odd = (_pick(builder, products, range(first, count, 2)) for first in (0, 1))
    return builder.add(even, odd)


def _add_products(builder: Any, sums: Any, left: Any, right: Any, bits: int, vnni: bool) -> Any:
    """Add each word's dot product: of two int16 pairs, or of four uint8 with four int8."""
    words = sums.type
    if vnni:
        name = f"llvm.x86.avx512.{'vpdpbusd' if bits == 8 else 'vpdpwssd'}.{32 * words.count}"
        kind = ir.FunctionType(words, [words] * 3)
        function = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(function, [sums, left, right])
    halves = ir.VectorType(_HALF, 2 * words.count)
    left, right = builder.bitcast(left, halves), builder.bitcast(right, halves)
    if bits == 8:
        eight = halves([8] * halves.count)
        upper = _pair_products(builder, builder.lshr(left, eight), builder.ashr(right, eight))
        sums = builder.add(sums, upper)
        left = builder.lshr(builder.shl(left, eight), eight)
        right = builder.ashr(builder.shl(right, eight), eight)
    return builder.add(sums, _pair_products(builder, left, right))


def _tile(rows: int, bits: int) -> Any:
    """An intrinsic that sets `out[:rows, column : column + TILE_COLUMNS]` to a product.

    Its left factor is `depth` words of each row of `left` from `row` on. Its right factor is a
    panel: for each of those words in turn, the matching word of every column.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        left, row, _, depth, out, column = values
        features = context.codegen().magic_tuple()[2].split(",")
        lanes, vectors = (16, 4) if "+avx512bw" in features else (8, 2 if rows > 1 else 8)
        vnni = ("+avx512vnni" if lanes == 16 else "+avxvnni") in features
        vector, index = ir.VectorType(_WORD, lanes), depth.type

        def address(argument: int, line: Any, length: Any, place: Any, pointee: Any) -> Any:
            at = builder.add(builder.mul(line, length), place)
            kind = signature.args[argument]
            return _address(context, builder, kind, values[argument], at, pointee)

        left_length, out_length = (
            builder.extract_value(context.make_array(kind)(context, builder, array).shape, 1)
            for kind, array in ((signature.args[0], left), (signature.args[4], out))
        )
        per_word = index(32 // bits)
        sums = [[cgutils.alloca_once(builder, vector) for _ in range(vectors)] for _ in range(rows)]
        strips = index(0), index(TILE_COLUMNS), index(lanes * vectors)
        with cgutils.for_range_slice(builder, *strips) as (strip, _):
            places = [builder.add(strip, index(lanes * each)) for each in range(vectors)]
            for cell in (cell for line in sums for cell in line):
                builder.store(vector(None), cell)
            with cgutils.for_range(builder, depth) as step:
                width = index(TILE_COLUMNS * 32 // bits)
                starts = [builder.mul(place, per_word) for place in places]
                rights = [
                    builder.load(address(2, step.index, width, start, vector), align=4)
                    for start in starts
                ]
                for line, cells in enumerate(sums):
                    at = builder.add(row, index(line)), left_length
                    word = builder.load(address(0, *at, builder.mul(step.index, per_word), _WORD))
                    word = builder.insert_element(vector(None), word, _WORD(0))
                    spread = _pick(builder, word, [0] * lanes)
                    for cell, right in zip(cells, rights, strict=True):
                        added = _add_products(
                            builder, builder.load(cell), spread, right, bits, vnni
                        )
                        builder.store(added, cell)
            for line, cells in enumerate(sums):
                for cell, place in zip(cells, places, strict=True):
                    target = address(4, index(line), out_length, builder.add(column, place), vector)
                    builder.store(builder.load(cell), target, align=4)

    def tile(
        _typing: Any, left: Any, row: Any, panel: Any, depth: Any, out: Any, column: Any
    ) -> Any:
        return types.void(left, types.intp, panel, types.intp, out, types.intp), emit

    tile.__name__ = f"tile_{rows}_{bits}"
    return intrinsic(tile)


int8_tile, int8_row, int16_tile = _tile(TILE_ROWS, 8), _tile(1, 8), _tile(TILE_ROWS, 16)


@intrinsic
def store_narrowed(_typing: Any, array: Any, start: Any, words: Any) -> Any:
    """Store the low bits of each word in an array of 8-bit or 16-bit integers."""

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> None:
        narrow = ir.VectorType(ir.IntType(array.dtype.bitwidth), WIDTH)
        target = _address(context, builder, array, values[0], values[1], narrow)
        builder.store(builder.trunc(values[2], narrow), target, align=1)

    return types.void(array, types.intp, words), emit


@intrinsic
def largest(_typing: Any, floats: Any) -> Any:
    """The largest of the lanes."""

    def emit(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        vector = values[0]
        for distance in (8, 4, 2, 1):
            other = _pick(builder, vector, (lane ^ distance for lane in range(WIDTH)))
            vector = builder.select(builder.fcmp_ordered("<", vector, other), other, vector)
        return builder.extract_element(vector, _WORD(0))

    return types.float32(floats), emit


@intrinsic
def hadamard(_typing: Any, floats: Any) -> Any:
    """The Walsh-Hadamard transform of the lanes, not normalised."""

    def emit(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        vector = values[0]
        for distance in (8, 4, 2, 1):
            other = _pick(builder, vector, (lane ^ distance for lane in range(WIDTH)))
            signs = vector.type([-1.0 if lane & distance else 1.0 for lane in range(WIDTH)])
            vector = builder.fadd(builder.fmul(vector, signs), other)
        return vector

    return floats(floats), emit
