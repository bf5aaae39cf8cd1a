"""Choosing where the model runs."""

import ctypes
import re
from typing import TYPE_CHECKING

from rejoinder.errors import UserError

if TYPE_CHECKING:
    import torch


def pick_device(name: str) -> "torch.device":
    import torch

    gpu = pick_gpu(name)
    return torch.device("cpu") if gpu is None else torch.device("cuda", gpu)


def pick_gpu(name: str) -> int | None:
    """The GPU's number, or None for the CPU, where drafting spares itself torch's 500 MB."""
    if name == "cpu" or (name == "auto" and not _has_driver()):
        return None
    import torch

    if name == "auto":
        return 0 if torch.cuda.is_available() else None
    asked = re.fullmatch(r"cuda(?::(\d+))?", name)
    if not asked:
        raise UserError(f"Unknown device {name!r}. Use auto, cpu, cuda or cuda:N.")
    if not torch.cuda.is_available():
        raise UserError(f"Device {name} needs CUDA, and torch finds none. Use --device cpu.")
    number, count = int(asked[1] or 0), torch.cuda.device_count()
    if number >= count:
        raise UserError(f"There is no device {name}: this machine has cuda:0 to cuda:{count - 1}.")
    return number


def _has_driver() -> bool:
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True
