"""What advice needs to know of a field."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from weed_perception.classes import PLANTS, UNKNOWN, Array, species_key

HECTARE_M2 = 1e4


class Means:
    """Of a figure for crop and for weed, over the frames that have one."""

    def __init__(self) -> None:
        self._sums, self._counts = dict.fromkeys(PLANTS, 0.0), dict.fromkeys(PLANTS, 0)

    def add(self, figures: Mapping[str, float | None]) -> None:
        for name, value in figures.items():
            self._sums[name] += value or 0
            self._counts[name] += value is not None

    def values(self) -> dict[str, float | None]:
        return {name: self._sums[name] / n if n else None for name, n in self._counts.items()}


@dataclass(frozen=True)
class FieldSummary:
    """`cover` and `fractal_dimension` are means over the frames, by crop and weed."""

    crop: str
    species: dict[str, int]
    """How many of the weeds that were looked at are of each species, or unknown."""
    cover: dict[str, float]
    fractal_dimension: dict[str, float | None]
    driven_m2: float = 0.0
    sprayed_m2: float = 0.0
    scouted: tuple[str, ...] = ()
    """Species that the user has seen there."""
    field_m2: float | None = None
    pictures: list[Array] = field(default_factory=list, compare=False)
    """A photograph and its mask, as RGB."""

    def told(self, scouted: list[str], hectares: float | None) -> "FieldSummary":
        names = tuple(filter(species_key, map(str.strip, scouted)))
        return replace(self, scouted=names, field_m2=hectares * HECTARE_M2 if hectares else None)

    @property
    def is_foreign(self) -> bool:
        """A model that knows fewer than half of a field's weeds is mostly wrong about the rest."""
        return 2 * self.species.get(UNKNOWN, 0) > sum(self.species.values())

    @property
    def weeds(self) -> list[str]:
        """The named species, commonest first and each once."""
        counted = sorted(self.species, key=lambda name: -self.species[name])
        names: dict[str, str] = {}
        for name in (*counted, *self.scouted):
            names.setdefault(species_key(name), name)
        return [name for key, name in names.items() if key != UNKNOWN]

    def area_to_spray(self) -> tuple[float, str]:
        """In m², and how it was reckoned."""
        if self.sprayed_m2 and not self.field_m2:
            return self.sprayed_m2, f"what this drive sprays, of {self.driven_m2:.1f} m² passed"
        whole = self.field_m2 or HECTARE_M2
        ground = f"of {whole / HECTARE_M2:g} ha"
        if self.sprayed_m2 and self.driven_m2:
            share = min(self.sprayed_m2 / self.driven_m2, 1)
            return whole * share, f"{share:.1%} {ground}, as sprayed on this drive"
        share = self.cover["weed"]
        return whole * share, f"the weed's cover, {share:.1%} {ground}; margins will add to it"
