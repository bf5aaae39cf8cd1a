"""Choosing where the model runs."""

import re

import torch

from rejoinder.errors import UserError


def pick_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cpu":
        return torch.device("cpu")
    asked = re.fullmatch(r"cuda(?::(\d+))?", name)
    if not asked:
        raise UserError(f"Unknown device {name!r}. Use auto, cpu, cuda or cuda:N.")
    if not torch.cuda.is_available():
        raise UserError(f"Device {name} needs CUDA, and torch finds none. Use --device cpu.")
    number, count = int(asked[1] or 0), torch.cuda.device_count()
    if number >= count:
        raise UserError(f"There is no device {name}: this machine has cuda:0 to cuda:{count - 1}.")
    return torch.device("cuda", number)
