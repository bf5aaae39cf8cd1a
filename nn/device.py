"""Choosing where the model runs."""

import ctypes
import re
from typing import TYPE_CHECKING, NamedTuple, Self

from rejoinder.errors import UserError
from rejoinder.installs import has_torch

if TYPE_CHECKING:
    import torch


class Placement(NamedTuple):
    """Where each part runs: `cpu`, `cuda:N`, or `none` for one that is missing."""

    encoder: str = "cpu"
    search: str = "cpu"
    decoder: str = "cpu"

    @property
    def has_gpu(self) -> bool:
        return any(place.startswith("cuda") for place in self)

    @classmethod
    def on(cls, gpu: int | None, *, has_encoder: bool = True, has_decoder: bool = True) -> Self:
        from index.search import index_gpu

        encoder, decoder = (_name(gpu) if has else "none" for has in (has_encoder, has_decoder))
        return cls(encoder, _name(index_gpu(gpu)), decoder)


def pick_device(name: str) -> "torch.device":
    import torch

    return torch.device(_name(pick_gpu(name)))


def pick_gpu(name: str) -> int | None:
    """The GPU's number, or None for the CPU, where drafting spares itself torch's 500 MB."""
    if name == "cpu" or (name == "auto" and not (_has_driver() and has_torch())):
        return None
    asked = re.fullmatch(r"auto|cuda(?::(\d{1,3}))?", name)
    if not asked:
        raise UserError(f"Unknown device {name!r}. Use auto, cpu, cuda or cuda:N.")
    if not _has_driver():
        raise _no_gpu(name, "this machine has no NVIDIA driver")
    import torch

    if name == "auto":
        return 0 if torch.cuda.is_available() else None
    if not torch.version.cuda:
        raise _no_gpu(name, "this torch is built without it; `make install-gpu` replaces it")
    if not torch.cuda.is_available():
        raise _no_gpu(name, "torch finds no GPU")
    number, count = int(asked[1] or 0), torch.cuda.device_count()
    if number >= count:
        raise UserError(f"There is no device {name}: this machine has cuda:0 to cuda:{count - 1}.")
    return number


def _no_gpu(name: str, cause: str) -> UserError:
    fix = "For the CPU, set --device or drafting.device to cpu."
    return UserError(f"Device {name} needs CUDA, and {cause}. {fix}")


def _name(gpu: int | None) -> str:
    return "cpu" if gpu is None else f"cuda:{gpu}"


def _has_driver() -> bool:
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True
