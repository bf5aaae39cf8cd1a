"""Compiling functions over arrays to machine code, which runs without the interpreter's lock.

The code is kept on disk until a module changes here, or in the `compiled` function's folder.
"""

import inspect
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import ParamSpec, TypeVar, cast

import numba

_P = ParamSpec("_P")
_R = TypeVar("_R")

# Sums may be reordered, and nothing checks for division by zero: both let loops use vector units.
_OPTIONS = {
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    "no_cfunc_wrapper": True,
}


def compiled(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """For Python to call."""
    # Numba looks at the function's own file alone. Stale parts would write past their arrays.
    folders = Path(inspect.getfile(function)).parent, Path(__file__).parent
    modules = [module for folder in folders for module in sorted(folder.glob("*.py"))]
    function.__qualname__ += f"_{zlib.crc32(b''.join(map(Path.read_bytes, modules))):x}"
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # With no folder to write to, it compiles at every start.
        dispatcher.enable_caching()
    return cast(Callable[_P, _R], dispatcher)


def part(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """For compiled functions to call. It compiles sooner, and runs as plain Python otherwise."""
    return cast(Callable[_P, _R], numba.extending.register_jitable(**_OPTIONS)(function))


def exact_part(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """A `part` whose arithmetic stays as written. The compiler reorders differently each time."""
    options = _OPTIONS | {"fastmath": {"contract"}}
    return cast(Callable[_P, _R], numba.extending.register_jitable(**options)(function))
