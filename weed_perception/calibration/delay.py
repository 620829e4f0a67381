"""Valve delays, from where test stripes landed at different speeds."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from weed_perception.errors import InputError
from weed_perception.settings import Settings

MIN_SPEED_GAP = 0.4
_MEASURING_ERROR = 0.002


class Stripe(NamedTuple):
    """How far its start lies ahead of the target's start, and its end ahead of the target's end."""

    speed: float
    start: float
    end: float


@dataclass(frozen=True)
class DelayFit:
    open_delay: float
    close_delay: float
    boom_x: float
    error: float
    """Of each delay, if stripes are measured to 2 mm or to their own scatter."""


def fit_delays(settings: Settings, stripes: list[Stripe], nozzle: int | None) -> DelayFit:
    """A wrong delay moves an edge in proportion to the speed. What remains at standstill is the
    margin, which moves the edges apart, and a wrong boom position, which moves both one way."""
    speeds, *offsets = np.array(stripes, float).reshape(-1, 3).T
    if not (np.isfinite(stripes).all() and (speeds > 0).all() and (speeds <= 20).all()):
        raise InputError("--stripe: speeds are above 0 and up to 20 m/s, and offsets are metres")
    if len(stripes) < 2 or np.ptp(speeds) < MIN_SPEED_GAP:
        raise InputError(f"--stripe: give stripes at two speeds, {MIN_SPEED_GAP} m/s or more apart")
    present = [settings.per_nozzle(name) for name in ("open_delay", "close_delay")]
    if nozzle is None and any(len(set(delays)) > 1 for delays in present):
        raise InputError("--nozzle: the delays differ between nozzles; say which one sprayed")
    if not 0 <= (nozzle or 0) < settings.boom.nozzles:
        raise InputError(f"--nozzle: the boom has nozzles 0 to {settings.boom.nozzles - 1}")
    slopes, at_rest = np.polyfit(speeds, np.transpose(offsets), 1)
    misfit = np.transpose(offsets) - np.outer(speeds, slopes) - at_rest
    error = max(float(misfit.std()), _MEASURING_ERROR) / (speeds.std() * math.sqrt(len(speeds)))
    found = slopes + [delays[nozzle or 0] for delays in present]
    if found.min() < -2 * error or found.max() > 1 or abs(at_rest.mean()) > 1:
        raise InputError(
            "--stripe: these give delays of {:.3f} and {:.3f} s; offsets are in metres, and "
            "positive where the spray lands late. A camera's late stamps also act so".format(*found)
        )
    opening, closing = found.clip(0).tolist()
    return DelayFit(opening, closing, settings.boom.x + float(at_rest.mean()), float(error))
