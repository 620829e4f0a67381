"""A replay's as-applied record, made as the robot makes its own."""

from pathlib import Path
from typing import Any

from weed_perception.replay.recording import Recording
from weed_perception.spraying.as_applied.export import PLANNED, Record
from weed_perception.spraying.as_applied.logbook import Logbook
from weed_perception.spraying.camera import Cameras


class AppliedMap(Logbook):
    """It follows the valves that the recording holds, or else the replanned ones."""

    def __init__(self, recording: Recording, cameras: Cameras, folder: Path) -> None:
        self._path = folder / "applied.jsonl"
        self._lines = self._path.open("w")
        super().__init__(
            recording.settings,
            cameras,
            recording.valve_output or PLANNED,
            lambda entry: print(entry.model_dump_json(), file=self._lines),
        )

    def close(self) -> None:
        self._lines.close()

    def export(self) -> dict[str, Any]:
        """Once closed, write the map if there are fixes, and return the summary's part."""
        record = Record([self._path])
        if record.is_empty:
            return {}
        if record.has_fixes:
            record.write_geojson(self._path.with_suffix(".geojson"))
        return {"applied": record.summary()}
