"""Training state on disk, so that the same command carries on after a kill."""

import os
import pickle
from dataclasses import asdict, dataclass
from pathlib import Path

import torch

from weed_perception.errors import InputError
from weed_perception.learning.budget import Budget


@dataclass(frozen=True)
class Checkpoint:
    """`job` is a digest of the data and options: another job's state is never resumed."""

    path: Path
    job: str = ""
    force: bool = False

    def save(self, net: torch.nn.Module, optimiser: torch.optim.Optimizer, budget: Budget) -> None:
        state = {"net": net.state_dict(), "optimiser": optimiser.state_dict()}
        partial = self.path.with_name(f"{self.path.name}.partial")
        with partial.open("wb") as file:
            torch.save(state | {"budget": asdict(budget), "job": self.job}, file)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(self.path)

    def restore(
        self, net: torch.nn.Module, optimiser: torch.optim.Optimizer, budget: Budget
    ) -> None:
        if not self.path.exists():
            return
        try:
            state = torch.load(self.path, map_location="cpu", weights_only=True)
            cause = "" if state["job"] == self.job else "holds training with other data or options"
        except (RuntimeError, EOFError, pickle.UnpicklingError):
            cause = "is damaged"
        if not cause:
            net.load_state_dict(state["net"])
            optimiser.load_state_dict(state["optimiser"])
            vars(budget).update(state["budget"])
        elif not self.force:
            raise InputError(f"{self.path}: {cause}; start afresh with --force")
