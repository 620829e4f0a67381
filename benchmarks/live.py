"""The live nodes at 30 frames a second and 1 m/s, with the simulator on the same cores."""

import contextlib
import json
import subprocess
import tempfile
import time
from collections.abc import Iterator

import psutil
from common import DATA, OUT, Row, at_least, at_most

from support.cli import COMMAND, figures

FIELD = ["--photos", str(DATA / "peanut/test")] if DATA else ["--length", "18"]


def measure() -> Iterator[Row]:
    command, peak = [COMMAND, "simulate", *FIELD, "--out", OUT / "live", "--force"], 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                nodes = psutil.Process(process.pid).children()
                peak = max(peak, sum(node.memory_info().rss for node in nodes))
            time.sleep(1)
    assert process.returncode == 0
    live = json.loads((OUT / "live/summary.json").read_text())
    yield at_least("Frames processed", live["frames_processed"] / live["frames_sent"], 0.99)
    yield Row("Capture to command, median", f"{live['latency_ms']['p50']:.1f} ms")
    yield at_most("Capture to command, p99", live["latency_ms"]["p99"], 50, "{:.1f} ms")
    yield at_most(
        "Valve edges after the schedule, p99", live["edge_lateness_ms"]["p99"], 2, "{:.2f} ms"
    )
    yield at_most("Resident memory, summed over the five nodes", peak / 1e6, 600, "{:.0f} MB")
    yield at_least("`weeds_hit`", live["weeds_hit"], 0.85)
    yield at_most("`crop_wetted`", live["crop_wetted"], 0.005, "{:.4f}")
    yield at_least("`saving`", live["saving"], 0.75)
    with tempfile.TemporaryDirectory() as folder:
        fast = figures("simulate", *FIELD, "--out", folder, "--condition", "frame_rate=60")
    rate = 60 * fast["frames_processed"] / fast["frames_sent"]
    yield at_least("Offered 60 frames a second: those processed", rate, 59.4, "{:.1f}")
    yield at_most("The same: capture to command, p99", fast["latency_ms"]["p99"], 25, "{:.1f} ms")
    with tempfile.TemporaryDirectory() as folder:
        live = figures("simulate", *FIELD, "--out", f"{folder}/live", "--record", f"{folder}/bag")
        again = figures("run", f"{folder}/bag", "--out", f"{folder}/again")
    gap = max(abs(live[name] - again[name]) for name in ("weeds_hit", "crop_wetted", "saving"))
    yield at_most("A recorded drive against its replay, largest gap in the score", gap, 0.01)
