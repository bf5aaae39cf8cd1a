"""Saving a training run, so that it goes on after a kill."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor


@dataclass
class Progress:
    steps: int = 0
    pairs: int = 0
    seconds: float = 0.0
    best_loss: float = float("inf")


@dataclass
class Run:
    model: torch.nn.Module
    optimizer: torch.optim.Optimizer
    progress: Progress = field(default_factory=Progress)
    best_weights: dict[str, Tensor] = field(default_factory=dict)


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    fingerprint: str  # Of the examples and settings; a run with another one starts afresh.

    def save(self, run: Run) -> None:
        groups = {"model": run.model.state_dict(), "best": run.best_weights}
        groups |= {str(i): moments for i, moments in run.optimizer.state_dict()["state"].items()}
        tensors = {f"{g}/{name}": t for g, group in groups.items() for name, t in group.items()}
        notes = {"fingerprint": self.fingerprint, "progress": json.dumps(asdict(run.progress))}
        unfinished = self.path.with_suffix(".partial")
        # Not `save_file`, for which a full disk is no `OSError`.
        unfinished.write_bytes(save({name: one.cpu() for name, one in tensors.items()}, notes))
        unfinished.replace(self.path)

    def restore(self, run: Run) -> bool:
        """Whether there was a run to go on with."""
        try:
            with safe_open(self.path, "pt") as file:
                notes = file.metadata()
        except (FileNotFoundError, SafetensorError):
            return False
        if notes["fingerprint"] != self.fingerprint:
            return False
        groups: dict[str, dict[str, Tensor]] = {"best": {}}
        for key, tensor in load_file(self.path).items():
            group, name = key.split("/")
            groups.setdefault(group, {})[name] = tensor
        run.model.load_state_dict(groups.pop("model"))
        run.best_weights = groups.pop("best")
        moments = {int(index): group for index, group in groups.items()}
        run.optimizer.load_state_dict(run.optimizer.state_dict() | {"state": moments})
        run.progress = Progress(**json.loads(notes["progress"]))
        return True
