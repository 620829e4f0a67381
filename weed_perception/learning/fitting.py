"""The training loop, on one process or on each of `torchrun`'s."""

import math
import os
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, distributed
from torch.nn import functional

from weed_perception.learning.batches import Batch
from weed_perception.learning.budget import TIMED_STEPS, Budget
from weed_perception.learning.checkpoint import Checkpoint
from weed_perception.learning.network import Network, channels_first, normalised

_SAVE_EVERY_S = 20.0


@dataclass(frozen=True)
class Course:
    """What is taught and how fast. `batches` is told the share of training done."""

    batches: Callable[[Generator, float], Batch]
    rate: float = 3e-3
    pretrained_rate: float = 1.5e-3
    weight_decay: float = 0.03
    warm_up_steps: int = TIMED_STEPS
    loss: Callable[[Tensor, Tensor, Tensor], Tensor] | None = None
    """In place of the network's own."""


@dataclass(frozen=True)
class Session:
    budget: Budget
    seed: int = 0
    progress: Callable[[float], object] = lambda done: None
    checkpoint: Checkpoint | None = None


def rank() -> int:
    return int(os.environ.get("RANK", 0))


def device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
    return torch.device("cpu")


def half_precision(on: torch.device) -> torch.autocast:
    """Without native bfloat16, autocast is many times slower than float32."""
    native = (
        torch.cuda.is_bf16_supported(including_emulation=False)
        if on.type == "cuda"
        else torch.cpu._is_avx512_bf16_supported()
    )
    return torch.autocast(on.type, torch.bfloat16, enabled=native)


def _optimiser(net: Network, course: Course) -> torch.optim.Optimizer:
    old = net.pretrained_parameters()
    groups = [
        {
            "params": [p for p in net.parameters() if (p in old, p.ndim > 1) == (taught, kernel)],
            "peak": course.pretrained_rate if taught else course.rate,
            "weight_decay": course.weight_decay if kernel else 0.0,
        }
        for taught in (True, False)
        for kernel in (True, False)
    ]
    return torch.optim.AdamW(groups, fused=True)


def fit(net: Network, course: Course, session: Session) -> None:
    """Train in place, with a cosine schedule. Each step's batch follows from the seed alone."""
    on, budget = device(), session.budget
    torch.backends.cudnn.deterministic = True
    net.to(on, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = _optimiser(net, course)
    if session.checkpoint:
        session.checkpoint.restore(net, optimiser, budget)
    shared: torch.nn.Module = net
    if together := int(os.environ.get("WORLD_SIZE", 1)) > 1:
        distributed.init_process_group("nccl" if on.type == "cuda" else "gloo")
        shared = torch.nn.parallel.DistributedDataParallel(net)
    saved_at = budget.spent
    while budget.done < 1:
        start = time.monotonic()
        warmth = min((budget.step + 1) / course.warm_up_steps, 1)
        for group in optimiser.param_groups:
            group["lr"] = group["peak"] * warmth * (1 + math.cos(math.pi * budget.done)) / 2
        rng = np.random.default_rng([session.seed, rank(), budget.step])
        rgba, truth = (channels_first(part).to(on) for part in course.batches(rng, budget.done))
        net.train()
        with half_precision(on):
            output = shared(normalised(rgba[:, : net.channels]))
        plant, weed = (answer.float() for answer in net.answers(output))
        loss = (course.loss or net.loss)(plant, weed, functional.pixel_unshuffle(truth, net.block))
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        took = torch.tensor(time.monotonic() - start, device=on)
        if together:
            distributed.broadcast(took, 0)  # one clock, so that all stop at the same step
        budget.count(took.item())
        if rank() == 0:
            # Often at first, so that a place that cannot be written fails early.
            due = budget.spent - saved_at > min(_SAVE_EVERY_S, max(saved_at, 1))
            if session.checkpoint and (due or budget.done >= 1):
                session.checkpoint.save(net, optimiser, budget)
                saved_at = budget.spent
            session.progress(min(budget.done, 1))
    if together:
        distributed.destroy_process_group()
    net.cpu().eval()
