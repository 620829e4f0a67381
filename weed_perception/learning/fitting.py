"""The training loop, on one process or on each of `torchrun`'s."""

import hashlib
import math
import os
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, distributed, nn

from weed_perception.errors import InputError
from weed_perception.learning.budget import TIMED_STEPS, Budget
from weed_perception.learning.checkpoint import Checkpoint

_SAVE_EVERY_S = 20.0


@dataclass(frozen=True)
class Pace:
    rate: float = 3e-3
    pretrained_rate: float = 1.5e-3
    weight_decay: float = 0.03
    warm_up_steps: int = TIMED_STEPS
    longest_gradient: float | None = None


class Lesson(nn.Module):
    """Networks together with all else that their training changes, as a checkpoint holds it."""

    pace = Pace()

    def forward(self, rng: Generator, done: float) -> Tensor:
        """One step's loss, given the share of training done."""
        raise NotImplementedError

    def pretrained_parameters(self) -> set[nn.Parameter]:
        raise NotImplementedError


@dataclass(frozen=True)
class Session:
    budget: Budget
    seed: int = 0
    progress: Callable[[float], object] = lambda done: None
    checkpoint: Checkpoint | None = None

    def for_job(self, *description: object) -> "Session":
        """With a checkpoint that only the same data and options will resume."""
        whole = *description, self.seed, self.budget.seconds, self.budget.steps
        digest = hashlib.sha256(str(whole).encode()).hexdigest()
        return replace(self, checkpoint=self.checkpoint and replace(self.checkpoint, job=digest))


def rank() -> int:
    return int(os.environ.get("RANK", 0))


def device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
    return torch.device("cpu")


def half_precision(on: torch.device, wanted: bool = True) -> torch.autocast:
    """Without native bfloat16, autocast is many times slower than float32."""
    native = (
        torch.cuda.is_bf16_supported(including_emulation=False)
        if on.type == "cuda"
        else torch.cpu._is_avx512_bf16_supported()
    )
    return torch.autocast(on.type, torch.bfloat16, enabled=native and wanted)


def _optimiser(lesson: Lesson) -> torch.optim.Optimizer:
    old, pace = lesson.pretrained_parameters(), lesson.pace
    learning = [p for p in lesson.parameters() if p.requires_grad]
    groups = [
        {
            "params": [p for p in learning if (p in old, p.ndim > 1) == (taught, kernel)],
            "peak": pace.pretrained_rate if taught else pace.rate,
            "weight_decay": pace.weight_decay if kernel else 0.0,
        }
        for taught in (True, False)
        for kernel in (True, False)
    ]
    return torch.optim.AdamW(groups, fused=True)


def fit(lesson: Lesson, session: Session) -> None:
    """Train in place, with a cosine schedule. Each step's batch follows from the seed alone."""
    on, budget, pace = device(), session.budget, lesson.pace
    torch.backends.cudnn.deterministic = True
    lesson.to(on, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = _optimiser(lesson)
    if session.checkpoint:
        session.checkpoint.restore(lesson, optimiser, budget)
    shared: nn.Module = lesson
    if together := int(os.environ.get("WORLD_SIZE", 1)) > 1:
        distributed.init_process_group("nccl" if on.type == "cuda" else "gloo")
        shared = nn.parallel.DistributedDataParallel(lesson, find_unused_parameters=True)
    saved_at = budget.spent
    while budget.done < 1:
        start = time.monotonic()
        warmth = min((budget.step + 1) / pace.warm_up_steps, 1)
        for group in optimiser.param_groups:
            group["lr"] = group["peak"] * warmth * (1 + math.cos(math.pi * budget.done)) / 2
        rng = np.random.default_rng([session.seed, rank(), budget.step])
        shared.train()
        loss = shared(rng, budget.done)
        optimiser.zero_grad()
        loss.backward()
        if pace.longest_gradient:
            nn.utils.clip_grad_norm_(lesson.parameters(), pace.longest_gradient)
        optimiser.step()
        took = torch.tensor(time.monotonic() - start, device=on)
        if together:
            distributed.broadcast(took, 0)  # one clock, so that all stop at the same step
        budget.count(took.item())
        if rank() == 0:
            # Often at first, so that a place that cannot be written fails early.
            due = budget.spent - saved_at > min(_SAVE_EVERY_S, saved_at)
            if session.checkpoint and (due or budget.done >= 1):
                session.checkpoint.save(lesson, optimiser, budget)
                saved_at = budget.spent
            session.progress(min(budget.done, 1))
    if together:
        distributed.destroy_process_group()
    lesson.cpu().eval()
    if not all(tensor.isfinite().all() for tensor in lesson.state_dict().values()):
        raise InputError("training diverged; check the labels, or try another --seed")
