"""`applied`."""

import math
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from weed_perception.cli import options
from weed_perception.errors import InputError

_TIMES = ["%Y-%m-%d", "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%S%z"]


def describe_litres(summary: dict[str, Any]) -> None:
    if summary["litres_used"] is not None:
        print(
            f"litres       {summary['litres_used']:.3f} used, {summary['litres_saved']:.3f} saved"
        )


def applied(
    folder: Annotated[Path, Argument(help="The robot's as_applied.folder.")],
    out: Annotated[Path | None, Option(help="A GeoJSON file for the map.")] = None,
    since: Annotated[
        datetime | None, Option(formats=_TIMES, metavar="TIME", help="Such as 2025-05-30T06:00.")
    ] = None,
    until: Annotated[
        datetime | None, Option(formats=_TIMES, metavar="TIME", help="Times are local.")
    ] = None,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Total up what a robot really sprayed, and export it as a map."""
    from weed_perception.formats.journal import journal_files
    from weed_perception.formats.results import as_json, refuse_to_replace, result_file
    from weed_perception.spraying.as_applied.export import Record

    if not (files := [folder] if folder.is_file() else journal_files(folder)):
        raise InputError(f"{folder}: holds no as-applied record (applied-*.jsonl)")
    if out:
        refuse_to_replace(out, force)
    span = since.timestamp() if since else -math.inf, until.timestamp() if until else math.inf
    record = Record(files, *span)
    if record.is_empty:
        raise InputError(
            f"{folder}: holds no readable entry{' at that time' * bool(since or until)}"
        )
    if out:
        with result_file(out, force) as scratch:
            record.write_geojson(scratch)
    summary = record.summary()
    options.tell_notes(summary["notes"])
    if json:
        print(as_json(summary))
        return
    print(f"time         {summary['start']} to {summary['end']}")
    print(f"ground       {summary['sprayed_m2']:.1f} m² sprayed of {summary['covered_m2']:.1f} m²")
    print(f"weeds        {summary['weeds']}")
    describe_litres(summary)
    if out:
        print(f"map          {out}")
