"""The heart of a matrix product, written in LLVM's vectors so that it suits any processor.

A BLAS library rearranges the weights on every call, which for a few rows costs more than the
product. Ours are arranged once, in panels of `COLUMNS`.

The numbers are floats, or else 32-bit integers that each hold four bytes to multiply and add up.
An input's bytes are signed. A weight's are from 0 to 127, which suits any processor's instruction.
"""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from llvmlite import ir
from numba.core import cgutils, config
from numba.core.codegen import get_host_cpu_features
from numba.core.types import containers, none
from numba.extending import intrinsic
from numpy.typing import NDArray

Number = TypeVar("Number", np.float32, np.int32)

_NAMED = config.CPU_FEATURES
_FEATURES = (get_host_cpu_features() if _NAMED is None else _NAMED).split(",")
# The sums of one tile take half of the registers: 8 narrow ones, or 16 with AVX-512.
ROWS, COLUMNS = 4, 64 if "+avx512f" in _FEATURES else 16

_BYTE, _SHORT, _INT, _INDEX = map(ir.IntType, (8, 16, 32, 64))
_CACHE_LINE = 64


def panels(weight: NDArray[Number], bias: NDArray[Number]) -> NDArray[Number]:
    """Layers [..., output, input] as [..., panel, input + 1, COLUMNS], with the bias last."""
    *layers, outputs, _ = (joined := np.concatenate([weight, bias[..., None]], axis=-1)).shape
    padded = np.pad(joined, [*[(0, 0)] * len(layers), (0, -outputs % COLUMNS), (0, 0)])
    arranged = padded.reshape(*layers, -1, COLUMNS, padded.shape[-1]).swapaxes(-1, -2)
    # A vector that lies across two lines of the cache takes two loads.
    room = np.empty(arranged.nbytes + _CACHE_LINE, np.uint8)
    start = -room.ctypes.data % _CACHE_LINE
    aligned = np.ndarray(arranged.shape, arranged.dtype, room, start)
    aligned[...] = arranged
    return aligned


def _tile(_typing: Any, *arguments: Any) -> Any:
    """`(inputs, row, panels, panel, outputs)`: `ROWS` rows of inputs times one panel."""
    return none(containers.StarArgTuple(arguments)), _generate


def _generate(context: Any, code: Any, signature: Any, arguments: Any) -> None:
    kinds, values = signature.args[0], cgutils.unpack_tuple(code, arguments[0])
    inputs, panels, outputs = (
        context.make_array(kinds[n])(context, code, values[n]) for n in (0, 2, 4)
    )
    rows, panel = [code.add(values[1], _INDEX(row)) for row in range(ROWS)], values[3]
    number = context.get_value_type(kinds[0].dtype)
    add_products = _add_bytes if number == _INT else _add_floats

    def at(array: Any, outer: Any, inner: Any, width: int = 1) -> Any:
        """The address of `array[outer, inner]`, whose entries are `width` numbers wide."""
        index = code.add(code.mul(outer, code.extract_value(array.shape, 1)), inner)
        return code.gep(array.data, [code.mul(index, _INDEX(width))])

    def vector_at(*place: Any) -> Any:
        return code.bitcast(at(*place), ir.VectorType(number, COLUMNS).as_pointer())

    # A panel's last line is the bias.
    depth = code.sub(code.extract_value(panels.shape, 1), _INDEX(1))
    bias = code.load(vector_at(panels, panel, depth, COLUMNS), align=4)
    sums = [cgutils.alloca_once_value(code, bias) for _ in rows]
    with cgutils.for_range(code, depth) as loop:
        weights = code.load(vector_at(panels, panel, loop.index, COLUMNS), align=4)
        for row, total in zip(rows, sums, strict=True):
            factor = code.insert_element(bias, code.load(at(inputs, row, loop.index)), _INDEX(0))
            factors = _lanes(code, [0] * COLUMNS, factor)
            code.store(add_products(code, code.load(total), weights, factors), total)
    for row, total in zip(rows, sums, strict=True):
        place = vector_at(outputs, row, code.mul(panel, _INDEX(COLUMNS)))
        code.store(code.load(total), place, align=4)


def _add_floats(code: Any, total: Any, weights: Any, factors: Any) -> Any:
    return code.fadd(total, code.fmul(factors, weights, flags=["contract"]), flags=["contract"])


def _add_bytes(code: Any, *vectors: Any) -> Any:
    """A register at a time, since LLVM doesn't find these instructions by itself."""
    width = vectors[0].type.count
    if width == 16 and "+avx512vnni" in _FEATURES:
        return _call(code, "x86.avx512.vpdpbusd.512", vectors[0].type, *vectors)
    if width == 8 and "+avxvnni" in _FEATURES:
        return _call(code, "x86.avx512.vpdpbusd.256", vectors[0].type, *vectors)
    total, *packed = vectors
    quads = [code.bitcast(vector, ir.VectorType(_BYTE, 4 * width)) for vector in packed]
    if width == 8 and "+avx2" in _FEATURES:
        pairs = _call(code, "x86.avx2.pmadd.ub.sw", ir.VectorType(_SHORT, 16), *quads)
        return code.add(total, _call(code, "x86.avx2.pmadd.wd", total.type, pairs, pairs.type(1)))
    if width == 4 and "+dotprod" in _FEATURES:
        return _call(code, "aarch64.neon.sdot.v4i32.v16i8", total.type, total, *quads)
    if width == 4:
        products = code.mul(*(code.sext(quad, ir.VectorType(_SHORT, 16)) for quad in quads))
        for first in range(4):
            total = code.add(
                total, code.sext(_lanes(code, range(first, 16, 4), products), total.type)
            )
        return total
    halves = range(width // 2), range(width // 2, width)
    sums = [_add_bytes(code, *(_lanes(code, half, one) for one in vectors)) for half in halves]
    return _lanes(code, range(width), *sums)


def _lanes(code: Any, chosen: Sequence[int], *vectors: Any) -> Any:
    """Of one vector, or of two end to end."""
    return code.shuffle_vector(vectors[0], vectors[-1], ir.VectorType(_INT, len(chosen))([*chosen]))


def _call(code: Any, name: str, result: Any, *arguments: Any, **options: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(code.module, kind, f"llvm.{name}")
    return code.call(function, arguments, **options)


def _larger(_typing: Any, one: Any, other: Any) -> Any:
    """Of two floats. A loop with Numba's `max` takes one number at a time."""

    def generate(_context: Any, code: Any, _signature: Any, both: Any) -> Any:
        return _call(code, "maxnum.f32", both[0].type, *both, fastmath=["nnan", "nsz"])

    return one(one, other), generate


tile: Any = intrinsic(_tile)
larger: Any = intrinsic(_larger)
