"""The record's totals, and its map as GeoJSON (RFC 7946). Memory holds only the GNSS fixes."""

import json
import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import numpy as np

from weed_perception.classes import Array
from weed_perception.errors import InputError
from weed_perception.spraying.as_applied.entry import Entry, Strip, Tie, read_entries
from weed_perception.spraying.as_applied.georeference import MAX_GAP_M, Georeference

PLANNED = "planned"  # the output of a replay, where no valve was switched
_NOT_REAL = {
    "dry_run": "includes a dry run, in which no valve was switched",
    PLANNED: "these pulses were planned in replay; no valve was switched",
}


def _time(stamp: float) -> str:
    return datetime.fromtimestamp(stamp, timezone.utc).isoformat(timespec="milliseconds")


def _area(strip: Strip | None, width: float) -> float:
    return math.dist(strip[:2], strip[2:]) * width if strip else 0.0


def _rings(strips: list[Strip], widths: list[float]) -> Array:
    """(strips, 5) corners, anticlockwise and closed."""
    start, end = (np.reshape(strips, (-1, 2, 2)) @ (1, 1j)).T
    left = 0.5j * np.exp(1j * np.angle(end - start)) * widths
    return np.column_stack([start - left, end - left, end + left, start + left, start - left])


def _features(entry: Entry, reference: Georeference) -> list[dict[str, Any]] | None:
    """None if the entry cannot be placed."""
    strips, widths, properties = [], [], list[dict[str, Any]]()
    if entry.covered and _area(entry.covered, 1):
        strips, widths = [entry.covered], [entry.boom_width]
        properties = [{"kind": "covered", "time": _time(entry.stamp), "output": entry.output}]
    for nozzle, start, end, litres, strip in entry.wettings:
        if strip and _area(strip, 1):
            strips.append(strip)
            widths.append(entry.spray_width)
            properties.append(
                {"kind": "spray", "time": _time(start), "output": entry.output, "nozzle": nozzle}
                | {"seconds": round(end - start, 4), "litres": litres or None}
            )
    properties += [{"kind": "weed", "time": _time(w.stamp), "size": w.size} for w in entry.weeds]
    places = np.append(_rings(strips, widths), [complex(w.x, w.y) for w in entry.weeds])
    if (degrees := reference.degrees(places, entry.driven)) is None:
        return None
    rings, points = np.split(degrees.round(9), [5 * len(strips)])
    shapes = [{"type": "Polygon", "coordinates": r} for r in rings.reshape(-1, 1, 5, 2).tolist()]
    shapes += [{"type": "Point", "coordinates": point} for point in points.tolist()]
    return [
        {"type": "Feature", "properties": about, "geometry": shape}
        for about, shape in zip(properties, shapes, strict=True)
    ]


class Record:
    """Some files of a record, between two times."""

    def __init__(
        self, files: list[Path], since: float = -math.inf, until: float = math.inf
    ) -> None:
        self._files, self._since, self._until = files, since, until
        self._ties: dict[str, array[float]] = defaultdict(lambda: array("d"))
        self._totals: dict[str, float] = defaultdict(float)
        self._counts, self._outputs = Counter[str](), set[str]()
        self._first, self._last = math.inf, -math.inf
        for entry in read_entries(files):
            if entry is None:
                self._counts["damaged"] += 1
                continue
            for tie in entry.ties:
                self._ties[entry.run].extend(tie)
            if since <= entry.stamp < until:
                self._count(entry)

    def _count(self, entry: Entry) -> None:
        self._first, self._last = min(self._first, entry.stamp), max(self._last, entry.stamp)
        self._counts.update(entries=1, weeds=len(entry.weeds))
        self._totals["covered_m2"] += _area(entry.covered, entry.boom_width)
        self._totals["blanket"] += entry.blanket_litres
        for _, start, end, litres, strip in entry.wettings:
            self._outputs.add(entry.output)
            self._totals["sprayed_m2"] += _area(strip, entry.spray_width)
            self._totals["nozzle_seconds"] += end - start
            self._totals["used"] += litres
            self._counts["unmetered"] += not litres
            self._counts["no odometry"] += not strip

    @property
    def is_empty(self) -> bool:
        return not self._counts["entries"]

    @property
    def has_fixes(self) -> bool:
        return bool(self._ties)

    def _placed(self) -> Iterator[dict[str, Any]]:
        references = {
            run: Georeference(np.frombuffer(ties).reshape(-1, len(Tie._fields)))
            for run, ties in self._ties.items()
        }
        for entry in read_entries(self._files):
            if entry and self._since <= entry.stamp < self._until:
                features = (
                    _features(entry, references[entry.run]) if entry.run in references else None
                )
                if features is None:
                    self._counts["no fix"] += len(entry.wettings) + len(entry.weeds)
                yield from features or ()

    def write_geojson(self, path: Path) -> None:
        if not self.has_fixes:
            raise InputError(
                "the record holds no GNSS fix, so it has no map; see as_applied.gnss_topic"
            )
        with path.open("w") as file:
            file.write('{"type": "FeatureCollection", "name": "as_applied", "features": [')
            for index, feature in enumerate(self._placed()):
                file.write(("\n" if index == 0 else ",\n") + json.dumps(feature))
            file.write("\n]}\n")

    def summary(self) -> dict[str, Any]:
        """Call it after `write_geojson`, to learn what the map lacks."""
        totals, counts = self._totals, self._counts
        used, blanket = totals["used"], totals["blanket"]
        metered = bool(used or blanket)
        lacks = {
            "damaged": "damaged lines were skipped; a power cut leaves one",
            "unmetered": "sprayed strips have no litres, since valve.flow was not set",
            "no odometry": "sprayed strips have no place, for want of odometry",
            "no fix": f"strips and weeds are not on the map: no GNSS track within {MAX_GAP_M:g} m",
        }
        notes = [_NOT_REAL[output] for output in sorted(self._outputs & _NOT_REAL.keys())]
        notes += [f"{counts[name]} {text}" for name, text in lacks.items() if counts[name]]
        return {
            "start": _time(self._first),
            "end": _time(self._last),
            "weeds": counts["weeds"],
            **{name: totals[name] for name in ("covered_m2", "sprayed_m2", "nozzle_seconds")},
            "litres_used": used if metered else None,
            "litres_saved": max(blanket - used, 0) if metered else None,
            "notes": notes,
        }
