"""Matrix products that compiled code can call.

The recurrences need a product at every step, and torch's BLAS leaves half of an AMD core unused. Here
each output is summed in one fixed order, so a row's result never depends on the rows beside it.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from llvmlite import ir
from numba import prange, types
from numba.core import cgutils
from torch import Tensor

from nerlift.jit import inner, intrinsic, jit
from nerlift.nn.kernels.cpu import simd
from nerlift.nn.kernels.cpu.runtime import array, empty, launch
from nerlift.nn.kernels.cpu.simd import I64

# A tile's sums stay in registers: 24 of AVX-512's 32, or 12 of AVX2's 16.
TILE_HEIGHTS = (6, 4, 2, 1)
TILE_REGISTERS = 4 if simd.HAS_AVX512 else 2
TILE_WIDTH = TILE_REGISTERS * simd.LANES32
# Blocks of these sizes keep the right factor in the first-level cache and the left in the second.
BLOCK_DEPTH, SLAB_DEPTH = 128 if simd.HAS_AVX512 else 192, 384
BLOCK_HEIGHT = 192
_CACHED_FLOATS = 100_000
# Rows a multiple of this apart, as a transformer's are, compete for the same few places in a cache.
# A block of them is first copied to where they lie together.
_CLASHING_BYTES = 512
LINE = 16
REGISTER = simd.Vector(types.float32).llvm


class _Matrix:
    """Addresses within a matrix, counted from a corner."""

    def __init__(self, context: Any, builder: ir.IRBuilder, kind: Any, value: Any, *corner: ir.Value) -> None:
        matrix = context.make_array(kind)(context, builder, value)
        self.builder, self.start = builder, matrix.data
        self.strides = cgutils.unpack_tuple(builder, matrix.strides)
        self.start = self.at(*corner)

    def at(self, row: ir.Value, column: ir.Value) -> ir.Value:
        offset = self.builder.add(*map(self.builder.mul, (row, column), self.strides, strict=True))
        start = self.builder.bitcast(self.start, cgutils.voidptr_t)
        return self.builder.bitcast(self.builder.gep(start, [offset]), self.start.type)

    def register_at(self, row: ir.Value, register: int) -> ir.Value:
        return self.builder.gep(self.at(row, I64(0)), [I64(register * simd.LANES32)])


def _emit_tile(
    builder: ir.IRBuilder, matrices: Sequence[_Matrix], height: int, counts: Sequence[Any], depth: ir.Value
) -> None:
    left, right, initial, out = matrices
    sums = {}
    for row in range(height):
        for register, count in enumerate(counts):
            value = simd.emit_load(builder, REGISTER, initial.register_at(I64(row), register), count)
            sums[row, register] = cgutils.alloca_once_value(builder, value)
    with cgutils.for_range(builder, depth) as loop:
        weights = [
            simd.emit_load(builder, REGISTER, right.register_at(loop.index, register), count)
            for register, count in enumerate(counts)
        ]
        for row in range(height):
            factor = simd.emit_splat(builder, builder.load(left.at(I64(row), loop.index)), simd.LANES32)
            for register, weight in enumerate(weights):
                total = sums[row, register]
                builder.store(simd.emit_fma(builder, factor, weight, builder.load(total)), total)
    for (row, register), total in sums.items():
        simd.emit_store(builder, builder.load(total), out.register_at(I64(row), register), counts[register])


@intrinsic
def _tile(_: Any, left: Any, right: Any, initial: Any, out: Any, corner: Any, size: Any) -> Any:
    """Compute one tile, whose `size` is (height, width, depth), with a height from TILE_HEIGHTS.

    `corner` has the row and column where it starts in `left`, in `right` and in `out`.
    """

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        places = cgutils.unpack_tuple(builder, arguments[4])
        height, width, depth = cgutils.unpack_tuple(builder, arguments[5])
        corners = places[:2], places[2:4], places[4:], places[4:]
        matrices = [_Matrix(context, builder, signature.args[i], arguments[i], *corners[i]) for i in range(4)]
        whole, rest = builder.udiv(width, I64(simd.LANES32)), builder.urem(width, I64(simd.LANES32))
        registers = builder.add(whole, builder.zext(builder.icmp_signed(">", rest, I64(0)), I64))
        last = builder.sub(width, builder.mul(builder.sub(registers, I64(1)), I64(simd.LANES32)))
        # Shape 0 is the full width, with no mask; shape n has n registers, the last of them masked.
        shape = builder.select(builder.icmp_signed("==", width, I64(TILE_WIDTH)), I64(0), registers)
        done = builder.append_basic_block()
        switch = builder.switch(builder.add(builder.mul(height, I64(8)), shape), done)
        for rows in TILE_HEIGHTS:
            for used in range(TILE_REGISTERS + 1):
                builder.position_at_end(builder.append_basic_block())
                switch.add_case(rows * 8 + used, builder.block)
                counts = [None] * (used - 1) + [last] if used else [None] * TILE_REGISTERS
                _emit_tile(builder, matrices, rows, counts, depth)
                builder.branch(done)
        builder.position_at_end(done)

    return types.void(left, right, initial, out, corner, size), generate


@intrinsic
def strided(_: Any, matrix: Any) -> Any:
    """Forget a matrix's layout, so that one compiled `multiply` serves every caller."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        context.nrt.incref(builder, matrix, arguments[0])
        return arguments[0]

    return types.Array(matrix.dtype, 2, "A", readonly=True)(matrix), generate


@inner
def scratch(rows: int, width: int) -> Any:
    """Return rows that each start on a cache line, and so may be wider than asked."""
    width += -width % LINE
    memory = np.empty(rows * width + LINE, np.float32)
    start = -np.int64(memory.ctypes.data) % 64 // 4
    return memory[start : start + rows * width].reshape(rows, width)


@inner
def _fetch(matrix: Any, first: int, column: int) -> None:
    """Ask for six rows of the next block. They lie too far apart for the processor to foresee them."""
    for row in range(first, first + 6):
        for line in range(0, TILE_WIDTH, LINE):
            simd.prefetch(matrix, row, column + line)


@inner
def _copy_block(matrix: Any, top: int, column: int, block: Any) -> None:
    """Fill `block` from that corner of `matrix`, as far as the matrix reaches."""
    count = matrix.shape[1] - column
    for row in range(min(len(block), len(matrix) - top)):
        for at in range(0, block.shape[1], simd.LANES32):
            simd.store(block, row, at, simd.LANES32, simd.load(matrix, top + row, column + at, count - at))


@inner
def multiply(left: Any, right: Any, initial: Any, out: Any, first: int, last: int) -> None:
    """Set rows `first:last` of `out` to `initial + left @ right`. Only `left` may have gaps in its rows."""
    depth, width = right.shape
    is_large = depth * width > _CACHED_FLOATS
    copies_left = is_large and left.strides[0] == left.itemsize and left.strides[1] % _CLASHING_BYTES == 0
    copies_right = is_large and right.strides[0] % _CLASHING_BYTES == 0
    rows = strided(scratch(SLAB_DEPTH, BLOCK_HEIGHT + LINE).T)[:BLOCK_HEIGHT] if copies_left else left
    columns = strided(scratch(BLOCK_DEPTH, TILE_WIDTH)) if copies_right else right
    for top in range(first, last, BLOCK_HEIGHT):
        bottom = min(top + BLOCK_HEIGHT, last)
        for front in range(0, depth, SLAB_DEPTH):
            back = min(front + SLAB_DEPTH, depth)
            if copies_left:
                _copy_block(left.T, front, top, rows.T)
            for column in range(0, width, TILE_WIDTH):
                for start in range(front, back, BLOCK_DEPTH):
                    so_far, deep = out if start else initial, min(BLOCK_DEPTH, back - start)
                    is_last = start + deep == back
                    coming, beside = (front, column + TILE_WIDTH) if is_last else (start + deep, column)
                    if copies_right:
                        _copy_block(right, start, column, columns)
                    row, in_right = top, (0, 0) if copies_right else (start, column)
                    while row < bottom:
                        height = 6 if bottom - row >= 6 else max((bottom - row) & ~1, 1)
                        if is_large:
                            _fetch(right, coming + row - top, beside)
                        size = height, min(TILE_WIDTH, width - column), deep
                        in_left = (row - top, start - front) if copies_left else (row, start)
                        _tile(rows, columns, so_far, out, in_left + in_right + (row, column), size)
                        row += height


@jit(parallel=True)
def _multiply_shared(threads: int, left: Any, right: Any, initial: Any, out: Any) -> None:
    rows = len(out)
    share = -(-rows // (6 * threads)) * 6
    a, b, c, d = strided(left), strided(right), strided(initial), strided(out)
    if threads == 1:
        multiply(a, b, c, d, np.int64(0), rows)
    else:
        for task in prange(threads):
            multiply(a, b, c, d, np.int64(task) * share, min(np.int64(task + 1) * share, rows))


@cache
def _for_any_layout() -> Any:
    """Compile the kernel once, where Numba would compile it for each mix of layouts."""
    matrix = types.Array(types.float32, 2, "A", readonly=True)
    return _multiply_shared.compile((types.int64, matrix, matrix, matrix, matrix))


def _every_row(row: np.ndarray, rows: int) -> np.ndarray:
    return np.ndarray((rows, len(row)), np.float32, row, strides=(0, 4))


def matmul(left: np.ndarray, right: np.ndarray, out: np.ndarray, initial: np.ndarray | None = None) -> None:
    """Set `out` to `initial + left @ right`. `initial` is a row, a matrix (`out` too) or nothing."""
    if initial is None:
        initial = np.zeros(out.shape[1], np.float32)
    if not len(right):
        out[:] = initial
    elif initial.ndim == 1:
        initial = _every_row(initial, len(out))
    launch(
        lambda *arguments: _for_any_layout()(*arguments), left.size * out.shape[1], left, right, initial, out
    )


def linear_forward(parts: Sequence[np.ndarray], weight: np.ndarray, bias: np.ndarray) -> np.ndarray:
    out, start = empty(len(parts[0]), len(bias)), 0
    for part in parts:
        matmul(part, weight[start : start + part.shape[1]], out, out if start else bias)
        start += part.shape[1]
    return out


class Linear(torch.autograd.Function):
    """`cat(parts) @ weight + bias`, with no copy and no gradient for a part that needs none."""

    @staticmethod
    def forward(ctx: Any, weight: Tensor, bias: Tensor, *parts: Tensor) -> Tensor:
        ctx.save_for_backward(weight, *parts)
        return torch.from_numpy(linear_forward([*map(array, parts)], array(weight), array(bias)))

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        weight, *parts = map(array, ctx.saved_tensors)
        learns_weight, learns_bias, *learns_parts = ctx.needs_input_grad
        above, weight_gradient, start = array(gradient), empty(*weight.shape), 0
        part_gradients: list[Tensor | None] = []
        for part, learns in zip(parts, learns_parts, strict=True):
            rows = slice(start, start := start + part.shape[1])
            if learns_weight:
                matmul(part.T, above, weight_gradient[rows])
            if learns:
                # NumPy takes five times as long to transpose a transformer's weights.
                matmul(above, array(torch.from_numpy(weight[rows]).T), below := empty(*part.shape))
            part_gradients.append(torch.from_numpy(below) if learns else None)
        return (
            torch.from_numpy(weight_gradient) if learns_weight else None,
            gradient.sum(0) if learns_bias else None,
            *part_gradients,
        )
