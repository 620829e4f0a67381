"""Replay of 960×720 JPEG bags by the command, start-up and report included."""

import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import Row, at_least, at_most, real_field

from support.bags import START, drive_messages, write_bag
from support.cli import COMMAND
from weed_perception.formats import messages
from weed_perception.formats.images import decode_message
from weed_perception.scoring.drive_log import DriveLog
from weed_perception.scoring.drive_report import write_drive_results
from weed_perception.settings import Settings
from weed_perception.simulation.scenario import Scenario
from weed_perception.spraying.motion import Odometry, odometry_message
from weed_perception.spraying.status import Status
from weed_perception.spraying.valves import ValveState
from weed_perception.vision.fractal import Fractal

SECONDS = 18


def lengthened(records: list, times: int) -> Iterator[tuple]:
    """The same ground again and again, as one unbroken drive at 1 m/s."""
    for lap in range(times):
        for topic, sent, message in records:
            now = sent + lap * SECONDS
            if topic == "/odom":
                yield (
                    topic,
                    now,
                    odometry_message(Odometry(now, complex(now - START), 0, 1 + 0j, 0)),
                )
            else:
                yield topic, now, replace(message, header=messages.header(now))


def timed_run(bag: Path) -> tuple[float, float, dict]:
    """Seconds, peak megabytes and the summary."""
    start, out = time.perf_counter(), bag.with_suffix(".out")
    command = [COMMAND, "run", bag, "--crop", "peanut", "--out", out]
    process, peak = (
        subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL),
        0.0,
    )
    while process.poll() is None:
        status = Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()
        peak = float(status[0]) / 1000 if status else peak
        time.sleep(0.05)
    return time.perf_counter() - start, peak, json.loads((out / "summary.json").read_text())


def hour_s_report_mb(folder: Path, pictures_mb: float) -> float:
    """An hour of frames, pulses and a hold each second, plus the pictures, which do not grow."""
    log, rng = DriveLog(Settings(crop="peanut"), plans=True), np.random.default_rng(0)
    for index in range(3600 * 30):
        now = index / 30
        log.add_odometry(Odometry(now, 300 * np.exp(1j * now / 300), 0, 1 + 0j, 0))
        log.add_frame(dict.fromkeys(("crop", "weed"), Fractal(*rng.random(3))), [], rng.random())
        log.add_valves(ValveState(now, frozenset([index % 12])))
        log.add_status(
            Status("spraying") if index % 30 else Status("holding", "the view is dark"), now
        )
    write_drive_results(folder, log, {"input": "hour", "model": {}}, "frame_ms")
    return (folder / "report.html").stat().st_size / 1e6 + pictures_mb


def measure() -> Iterator[Row]:
    scenario = Scenario(real_field(), Settings(crop="peanut"))
    records = [record for record in drive_messages(scenario) if record[1] < START + SECONDS]
    images, start = [m for topic, _, m in records if "image" in topic], time.perf_counter()
    for image in images:
        decode_message(image)
    decode_ms = 1000 * (time.perf_counter() - start) / len(images)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        short, long = (
            timed_run(write_bag(folder / f"x{n}", lengthened(records, n))) for n in (1, 10)
        )
        for seconds, _, summary in (short, long):
            yield at_least(
                f"Frames a second, over {summary['frames']} frames",
                summary["frames"] / seconds,
                60,
                "{:.0f}",
            )
        work_ms = decode_ms + long[2]["frame_ms"]["p50"]
        yield at_most(
            "Time over decoding plus pipeline",
            1000 * long[0] / long[2]["frames"] / work_ms,
            1.5,
            "{:.2f}",
        )
        yield at_most("Ten times the bag: time", long[0] / short[0], 11, "{:.1f}×")
        yield at_most("Ten times the bag: memory", long[1] / short[1], 1.2, "{:.2f}×")
        pictures_mb = (folder / "x10.out/report.html").stat().st_size / 1e6
        yield at_most(
            "The report of an hour's drive", hour_s_report_mb(folder, pictures_mb), 20, "{:.1f} MB"
        )
