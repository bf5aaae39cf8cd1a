"""Moving ragged Python lists to the device, with no loop over rows and no wait."""

from collections.abc import Iterable, Sized
from typing import Any

import numpy as np
import torch
from numpy.typing import DTypeLike, NDArray
from torch import Tensor

Ints = NDArray[np.int64]


def lengths_of(rows: Iterable[Sized]) -> Ints:
    return np.fromiter(map(len, rows), np.int64)


def padded(values: Iterable[Any], lengths: Ints, width: int, dtype: DTypeLike = np.int64) -> Any:
    """[row, width]: the values dealt out, `lengths` to a row, and then zeros."""
    rows = np.zeros((len(lengths), width), dtype)
    rows[np.arange(width) < lengths[:, None]] = np.fromiter(values, dtype)
    return rows


def upload(array: NDArray[Any], device: torch.device) -> Tensor:
    tensor = torch.from_numpy(array)
    # From pageable memory, a copy would wait for all the work that is queued before it.
    return (tensor.pin_memory() if device.type == "cuda" else tensor).to(device, non_blocking=True)
