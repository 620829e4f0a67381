"""A drive's summary.json, spray.csv and report.html."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from weed_perception.classes import Array
from weed_perception.formats.results import as_json
from weed_perception.scoring import charts, spray_picture
from weed_perception.scoring.drive_log import DriveLog
from weed_perception.scoring.page import write_page
from weed_perception.scoring.spray import SprayScorer

_SAME_EDGE_S = 0.005


def _spray(log: DriveLog, photo: Array | None) -> tuple[dict[str, Any], list[Array]]:
    """The score if the truth is known, and the picture."""
    truth = log.truth
    if truth is None:
        if (seen := log.seen.mosaic()) is None:
            return {}, []
        photo, truth = seen
    scorer, rows = SprayScorer(truth, log.settings), log.pulses.rows
    driven = rows[(rows[:, 1] >= truth.track.times[0]) & (rows[:, 2] <= truth.track.times[-1])]
    wetted = scorer.wetted((int(nozzle), start, end) for nozzle, start, end in driven)
    if log.truth is None:
        return {}, spray_picture.spray_pictures(scorer, photo, wetted, None)
    pictures = spray_picture.spray_pictures(scorer, photo, wetted, scorer.missed(wetted))
    best = {"shortest_cover_saving": scorer.saving(scorer.shortest_cover())}
    return asdict(scorer.score(wetted)) | best, pictures


def _edge_agreement(recorded: Array, replanned: Array) -> dict[str, Any]:
    """How far each recorded edge lies from the nearest replanned one of its nozzle and kind."""
    gaps = []
    for nozzle in np.unique(recorded[:, 0]):
        for column in (1, 2):
            edges = recorded[recorded[:, 0] == nozzle, column]
            others = np.sort([-np.inf, *replanned[replanned[:, 0] == nozzle, column], np.inf])
            after = np.searchsorted(others, edges)
            gaps.append(np.minimum(others[after] - edges, edges - others[after - 1]))
    gap = np.concatenate(gaps)
    return {
        "pulses": len(recorded),
        "edges_within_5_ms": float(np.mean(gap <= _SAME_EDGE_S)),
        "median_gap_ms": 1000 * float(np.median(gap)),
    }


def _summary(log: DriveLog, timing: str) -> dict[str, Any]:
    series = log.series
    p50, p99 = np.nanpercentile(series["ms"], [50, 99]).round(2).tolist()
    summary: dict[str, Any] = {
        "frames": log.frames,
        "frames_held": log.frames_held,
        "frames_unreadable": log.unreadable_count,
        timing: {"p50": p50, "p99": p99},
        "cover": {name: float(series[f"{name}_cover"].mean()) for name in ("crop", "weed")},
        "weeds_per_frame": float(series["weeds"].mean()),
        "notes": log.notes,
        "unreadable": [{"name": name, "cause": cause} for name, cause in log.unreadable],
    }
    if log.plans:
        area, sprayed = log.tally.driven_m2, log.tally.sprayed_m2
        summary |= {
            "distance": log.distance,
            "pulses": len(log.pulses),
            "sprayed_m2": sprayed,
            "saving": max(1 - sprayed / area, 0) if area else None,
            "weeds_late": log.status.weeds_late,
            "max_speed": log.status.max_speed,
            "hold_count": log.hold_count,
            "holds": [asdict(hold) for hold in log.holds],
        }
    if len(log.recorded_pulses):
        summary["recorded"] = _edge_agreement(log.recorded_pulses.rows, log.pulses.rows)
    return summary | {"settings": log.settings.parameters()}


def write_drive_results(
    folder: Path, log: DriveLog, figures: dict[str, Any], timing: str, photo: Array | None = None
) -> dict[str, Any]:
    """`timing` names the log's milliseconds in the summary, and `photo` is the truth's ground."""
    score, pictures = _spray(log, photo)
    summary = figures | _summary(log, timing) | score
    (folder / "summary.json").write_text(as_json(summary))
    pulses, series = log.pulses.rows, log.series
    if log.plans:
        in_order = pulses[np.lexsort((pulses[:, 0], pulses[:, 1]))]
        np.savetxt(
            folder / "spray.csv", in_order, "%d,%.6f,%.6f", header="nozzle,open,close", comments=""
        )

    place, plants = series["place"], ("crop", "weed")
    what = "Capture to command" if timing == "latency_ms" else "Decoded image to plan"
    page: dict[str, Any] = {
        "summary": summary,
        "timing": summary[timing],
        "log": log,
        "pictures": pictures,
        "spray_legend": spray_picture.LEGEND,
        "charts": [
            charts.line_chart(
                "Ground covered, %", place, {p: 100 * series[f"{p}_cover"] for p in plants}
            ),
            charts.line_chart(
                "Fractal dimension", place, {p: series[f"{p}_dimension"] for p in plants}
            ),
            charts.line_chart(f"{what}, ms", place, {"latency": series["ms"]}, peaks=True),
        ],
    }
    if len(log.route) > 1:
        page["route"] = charts.route_map(log.route.rows)
    if len(log.recorded_pulses):
        page["edges"] = charts.edge_chart(
            log.recorded_pulses.rows, pulses, log.settings.boom.nozzles, log.start
        )
    write_page(folder / "report.html", "drive.html", page)
    return summary
