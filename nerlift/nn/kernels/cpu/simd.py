"""A vector register as a Numba type.

LLVM does not vectorise loops of 50 or 100 elements well by itself. A `Vector` is one register of
float32 or float64, with arithmetic operators; loads and stores take a count and mask the rest.
"""

import math
import operator
import platform
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import lower_builtin, models, register_model, type_callable

from nerlift.jit import intrinsic

_, _NAME, _FEATURE_LIST = cpu_target.target_context.codegen().magic_tuple()
_FEATURES = _FEATURE_LIST.split(",")
IS_ZEN = _NAME.startswith("znver")
HAS_AVX512, HAS_BFLOAT16 = "+avx512f" in _FEATURES, "+avx512bf16" in _FEATURES
HAS_AVX2 = "+avx2" in _FEATURES and "+fma" in _FEATURES
IS_X86 = platform.machine().lower() in ("x86_64", "amd64")
REGISTER_BITS = 512 if HAS_AVX512 else 256
LANES32 = REGISTER_BITS // 32
LANES64 = REGISTER_BITS // 64
I32, I64 = ir.IntType(32), ir.IntType(64)


class Vector(types.Type):
    def __init__(self, dtype: types.Float) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")

    @property
    def llvm(self) -> ir.VectorType:
        element = ir.FloatType() if self.dtype.bitwidth == 32 else ir.DoubleType()
        return ir.VectorType(element, REGISTER_BITS // self.dtype.bitwidth)


@register_model(Vector)
class VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


def call(builder: ir.IRBuilder, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _suffix(kind: ir.VectorType) -> str:
    return f"v{kind.count}{kind.element.intrinsic_name}"


def emit_splat(builder: ir.IRBuilder, value: ir.Value, lanes: int) -> ir.Value:
    empty = ir.VectorType(value.type, lanes)(ir.Undefined)
    return builder.shuffle_vector(
        builder.insert_element(empty, value, I32(0)), empty, ir.VectorType(I32, lanes)(None)
    )


def emit_fma(builder: ir.IRBuilder, a: ir.Value, b: ir.Value, c: ir.Value) -> ir.Value:
    return call(builder, f"llvm.fmuladd.{_suffix(a.type)}", a.type, a, b, c)


def _mask(builder: ir.IRBuilder, count: ir.Value, lanes: int) -> ir.Value:
    counts = emit_splat(builder, builder.trunc(count, I32), lanes)
    return builder.icmp_signed("<", counts.type(list(range(lanes))), counts)


def emit_load(builder: ir.IRBuilder, kind: ir.VectorType, at: ir.Value, count: ir.Value | None) -> ir.Value:
    at = builder.bitcast(at, kind.as_pointer())
    if count is None:
        return builder.load(at, align=4)
    mask = _mask(builder, count, kind.count)
    return call(builder, f"llvm.masked.load.{_suffix(kind)}.p0", kind, at, I32(4), mask, kind(None))


def emit_store(builder: ir.IRBuilder, value: ir.Value, at: ir.Value, count: ir.Value | None) -> None:
    at = builder.bitcast(at, value.type.as_pointer())
    if count is None:
        builder.store(value, at, align=4)
    else:
        mask = _mask(builder, count, value.type.count)
        call(builder, f"llvm.masked.store.{_suffix(value.type)}.p0", ir.VoidType(), value, at, I32(4), mask)


def _address(context: Any, builder: ir.IRBuilder, kind: types.Array, arguments: Any) -> ir.Value:
    array, row, column = arguments[:3]
    matrix = context.make_array(kind)(context, builder, array)
    return cgutils.get_item_pointer(context, builder, kind, matrix, [row, column])


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any, count: Any) -> Any:
    """Return `matrix[row, column:]`, cut to one register, with zeros after the first `count` lanes."""
    vector = Vector(matrix.dtype)

    def generate(context: Any, builder: ir.IRBuilder, _: Any, arguments: Any) -> ir.Value:
        return emit_load(builder, vector.llvm, _address(context, builder, matrix, arguments), arguments[3])

    return vector(matrix, types.int64, types.int64, types.int64), generate


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, count: Any, value: Any) -> Any:
    """Write at most `count` lanes of `value` to `matrix[row, column:]`."""

    def generate(context: Any, builder: ir.IRBuilder, _: Any, arguments: Any) -> None:
        emit_store(builder, arguments[4], _address(context, builder, matrix, arguments), arguments[3])

    return types.void(matrix, types.int64, types.int64, types.int64, Vector(matrix.dtype)), generate


@intrinsic
def prefetch(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    def generate(context: Any, builder: ir.IRBuilder, _: Any, arguments: Any) -> None:
        at = builder.bitcast(_address(context, builder, matrix, arguments), cgutils.voidptr_t)
        call(builder, "llvm.prefetch.p0", ir.VoidType(), at, I32(0), I32(2), I32(1))

    return types.void(matrix, types.int64, types.int64), generate


@intrinsic
def splat(_: Any, value: Any) -> Any:
    vector = Vector(value)
    return vector(value), lambda _, builder, __, values: emit_splat(builder, values[0], vector.llvm.count)


def _emit_maximum(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _emit_exp(builder: ir.IRBuilder, x: ir.Value, bits: int) -> ir.Value:
    """Compute 2**n * exp(r) with |r| <= ln(2) / 2, to float32's precision. NaN stays NaN."""
    kind = x.type
    mantissa, bias, limit = (23, 127, 60.0) if bits == 32 else (52, 1023, 700.0)
    x = _emit_maximum(builder, kind(-limit), x)
    x = builder.select(builder.fcmp_ordered("<", kind(limit), x), kind(limit), x)
    # Adding this rounds to a whole number, and leaves that number plus the bias in the lowest bits.
    rounder = kind(1.5 * 2**mantissa + bias)
    shifted = emit_fma(builder, x, kind(1 / math.log(2)), rounder)
    rest = emit_fma(builder, builder.fsub(shifted, rounder), kind(-math.log(2)), x)
    degree = 6 if bits == 32 else 8
    series = kind(1 / math.factorial(degree))
    for power in reversed(range(degree)):
        series = emit_fma(builder, series, rest, kind(1 / math.factorial(power)))
    whole = ir.VectorType(ir.IntType(bits), kind.count)
    return builder.fmul(
        series, builder.bitcast(builder.shl(builder.bitcast(shifted, whole), whole(mantissa)), kind)
    )


@intrinsic
def exp(_: Any, x: Any) -> Any:
    return x(x), lambda _, builder, __, values: _emit_exp(builder, values[0], x.dtype.bitwidth)


def _emit_sigmoid(builder: ir.IRBuilder, x: ir.Value, slope: float) -> ir.Value:
    one = x.type(1.0)
    return builder.fdiv(one, builder.fadd(one, _emit_exp(builder, builder.fmul(x, x.type(-slope)), 32)))


@intrinsic
def sigmoid(_: Any, x: Any) -> Any:
    return x(x), lambda _, builder, __, values: _emit_sigmoid(builder, values[0], 1)


@intrinsic
def tanh(_: Any, x: Any) -> Any:
    def generate(_: Any, builder: ir.IRBuilder, __: Any, values: Any) -> ir.Value:
        return emit_fma(builder, _emit_sigmoid(builder, values[0], 2), x.llvm(2.0), x.llvm(-1.0))

    return x(x), generate


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    return a(a, b), lambda _, builder, __, values: _emit_maximum(builder, *values)


def _define_operator(symbol: Any, emit: Any) -> None:
    type_callable(symbol)(lambda _: lambda a, b: a if isinstance(a, Vector) and a == b else None)
    lower_builtin(symbol, Vector, Vector)(lambda _, builder, __, values: emit(builder, *values))


_define_operator(operator.add, ir.IRBuilder.fadd)
_define_operator(operator.sub, ir.IRBuilder.fsub)
_define_operator(operator.mul, ir.IRBuilder.fmul)
