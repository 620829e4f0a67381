"""Valve outputs against software peers, two computers, and the as-applied record."""

import random
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from common import Row, at_most

from support import two_computers
from support.cli import COMMAND
from support.far_ends import FAR_ENDS, FarEnd
from support.records import drive_record
from support.workshop import Workshop, workshop
from weed_perception.formats import messages
from weed_perception.formats.journal import journal_files

_PEAK = (
    "import resource, subprocess, sys; subprocess.check_output(sys.argv[1:]);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def _closing_ms(robot: Workshop, far_end: FarEnd, number: int) -> float:
    robot.open(0, lambda: far_end.opened == {0})
    robot.wait(random.uniform(0, 0.02))
    driver, start = robot.graph.processes["valve_driver"], time.monotonic()
    driver.send_signal(number)
    robot.until(lambda: not far_end.opened)
    closed = next(moment for moment, opened in far_end.history() if moment > start and not opened)
    driver.send_signal(signal.SIGCONT)
    return 1000 * (closed - start)


def _edge_ms(robot: Workshop, far_end: FarEnd) -> float:
    """From the driver's stamp on an opening to the far end, at worst."""
    robot.open(0, lambda: far_end.opened == {0})
    assert robot.test_nozzles([*range(1, 7)], 0.05) == ""
    robot.until(lambda: robot.status.startswith("holding"))
    history, states = far_end.history(), robot.heard["sprayer/valves"]
    delays = [
        next(moment for moment, opened in history if nozzle in opened)
        - next(messages.seconds(s.header.stamp) for s in states if s.open[nozzle])
        for nozzle in range(1, 7)
    ]
    return 1000 * (max(delays) + time.time() - time.monotonic())


def _outputs(folder: Path) -> Iterator[Row]:
    for name, kind in FAR_ENDS.items():
        (folder / name).mkdir()
        with kind(folder / name) as far_end, workshop(far_end.settings) as robot:
            yield Row(
                f"`{name}`: an edge reaches the far end", f"{_edge_ms(robot, far_end):.1f} ms"
            )
            stops = [_closing_ms(robot, far_end, signal.SIGSTOP) for _ in range(5)]
            kill = _closing_ms(robot, far_end, signal.SIGKILL)
        yield at_most(f"`{name}`: closed after SIGSTOP, worst of 5", max(stops), 100, "{:.0f} ms")
        yield at_most(f"`{name}`: closed after SIGKILL", kill, 100, "{:.0f} ms")


def _computers(folder: Path) -> Iterator[Row]:
    sides = two_computers.OWN, two_computers.BOXED
    with two_computers.TwoComputers(folder) as robot:
        robot.until_spraying(*sides)
        time.sleep(3)  # the nodes are still warming up
        cut = time.monotonic()
        robot.link(False)
        time.sleep(15)
        statuses = robot.since(cut, "status")
        last = max(at for at, status in statuses if status == "spraying: ")
        told = min(at for at, status in statuses if at >= last and "camera1" in status)
        yield at_most("Link cut: its nozzles are closed after", told - cut, 0.6, "{:.2f} s")
        stalls = sum("not answering" in status for _, status in statuses)
        yield at_most("Link cut for 15 s: times that the planner stalled", stalls, 0, "{}")
        joined = time.monotonic()
        robot.link(True)
        robot.until_spraying(*sides)
        yield Row("Link restored: its nozzles spray after", f"{time.monotonic() - joined:.1f} s")
        robot.skew(-0.01)
        robot.until_told("s behind; synchronise it")
        yield Row(
            "A clock 10 ms slow is reported as", robot.since(0, "status")[-1][1].split("; ")[0]
        )


def _record(folder: Path) -> Iterator[Row]:
    costs = []
    for seconds in (360, 3600):
        record = folder / f"record{seconds}"
        drive_record(record, seconds, nozzles=12)
        command = [COMMAND, "applied", record, "--out", record / "map.geojson"]
        start = time.perf_counter()
        peak = int(subprocess.check_output([sys.executable, "-c", _PEAK, *command]))
        costs.append((time.perf_counter() - start, peak))
    size = sum(file.stat().st_size for file in journal_files(record)) / 1e6
    yield Row(
        "An hour's record at 12 pulses a second; its export", f"{size:.1f} MB; {costs[1][0]:.1f} s"
    )
    yield at_most("Ten times the record: time to export", costs[1][0] / costs[0][0], 11, "{:.1f}×")
    yield at_most("Ten times the record: memory", costs[1][1] / costs[0][1], 1.2, "{:.2f}×")


def measure() -> Iterator[Row]:
    random.seed(1)
    with tempfile.TemporaryDirectory() as folder:
        yield from _outputs(Path(folder))
        if two_computers.POSSIBLE:
            yield from _computers(Path(folder))
        yield from _record(Path(folder))
