"""Catches another crop on familiar soil, which no single frame gives away."""

from collections import deque

from weed_perception.settings import Safety

ENOUGH_CROP_M2 = 0.002  # about one young plant
_ENOUGH_PLANTS_M2 = 0.005


class CropWatch:
    """Crop and weed area over the last few metres of ground."""

    def __init__(self, safety: Safety) -> None:
        self._safety = safety
        self._views: deque[tuple[float, float, float]] = deque()
        self._totals = [0.0, 0.0, 0.0]
        self._crop_seen = False
        self._latched = ""

    def add(self, distance: float, crop_m2: float, weed_m2: float) -> None:
        """Count what stands on `distance` metres of new ground."""
        if distance <= 0:
            return
        window = self._safety.weed_share_distance
        self._views.append((distance, crop_m2, weed_m2))
        self._count(self._views[-1], 1)
        while self._totals[0] - self._views[0][0] >= window:
            self._count(self._views.popleft(), -1)
        length, crop, weed = self._totals
        if weed <= self._safety.max_weed_share * (crop + weed):
            self._crop_seen |= crop >= ENOUGH_CROP_M2
        elif length >= window and weed >= _ENOUGH_PLANTS_M2 and not self._latched:
            self._latched = (
                f"{weed / (crop + weed):.0%} of the plants in {window:g} m were called weed, "
                "so this may be another crop; check the model, then arm again"
            )

    def _count(self, view: tuple[float, float, float], sign: int) -> None:
        self._totals = [total + sign * x for total, x in zip(self._totals, view, strict=True)]

    @property
    def latched(self) -> bool:
        return bool(self._latched)

    def objection(self, crop: str) -> str:
        return self._latched or ("" if self._crop_seen else f"no {crop} has been seen yet")
