"""The heart of a matrix product, written in LLVM's vectors so that it suits any processor.

A BLAS library rearranges the weights on every call, which for a few rows costs more than the
product. Ours are arranged once, in panels of `COLUMNS`.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, config
from numba.core.codegen import get_host_cpu_features
from numba.core.types import containers, none
from numba.extending import intrinsic

_FEATURES = config.CPU_FEATURES
if _FEATURES is None:
    _FEATURES = get_host_cpu_features()
# The sums of one tile take half of the registers: 8 narrow ones, or 16 with AVX-512.
ROWS, COLUMNS = 4, 64 if "+avx512f" in _FEATURES else 16

_VECTOR = ir.VectorType(ir.FloatType(), COLUMNS)
_FIRST_LANE = ir.Constant(ir.VectorType(ir.IntType(32), COLUMNS), None)
_INDEX = ir.IntType(64)


def _tile(_typing: Any, *arguments: Any) -> Any:
    """`(inputs, row, panels, panel, outputs)`: `ROWS` rows of inputs times one panel."""
    return none(containers.StarArgTuple(arguments)), _generate


def _generate(context: Any, code: Any, signature: Any, arguments: Any) -> None:
    kinds, values = signature.args[0], cgutils.unpack_tuple(code, arguments[0])
    inputs, panels, outputs = (
        context.make_array(kinds[n])(context, code, values[n]) for n in (0, 2, 4)
    )
    rows, panel = [code.add(values[1], _INDEX(row)) for row in range(ROWS)], values[3]

    def at(array: Any, outer: Any, inner: Any, width: int = 1) -> Any:
        """The address of `array[outer, inner]`, whose entries are `width` numbers wide."""
        index = code.add(code.mul(outer, code.extract_value(array.shape, 1)), inner)
        return code.gep(array.data, [code.mul(index, _INDEX(width))])

    def vector_at(*place: Any) -> Any:
        return code.bitcast(at(*place), _VECTOR.as_pointer())

    # A panel's last line is the bias.
    depth = code.sub(code.extract_value(panels.shape, 1), _INDEX(1))
    bias = code.load(vector_at(panels, panel, depth, COLUMNS), align=4)
    sums = [cgutils.alloca_once_value(code, bias) for _ in rows]
    with cgutils.for_range(code, depth) as loop:
        weights = code.load(vector_at(panels, panel, loop.index, COLUMNS), align=4)
        for row, total in zip(rows, sums, strict=True):
            factor = code.insert_element(bias, code.load(at(inputs, row, loop.index)), _INDEX(0))
            factors = code.shuffle_vector(factor, factor, _FIRST_LANE)
            product = code.fmul(factors, weights, flags=["contract"])
            code.store(code.fadd(code.load(total), product, flags=["contract"]), total)
    for row, total in zip(rows, sums, strict=True):
        place = vector_at(outputs, row, code.mul(panel, _INDEX(COLUMNS)))
        code.store(code.load(total), place, align=4)


tile: Any = intrinsic(_tile)
