"""Numbers as the SVG paths of the report's charts. Their size does not grow with the drive."""

import math
from dataclasses import dataclass

import numpy as np

from weed_perception.classes import Array

WIDTH, HEIGHT = 1000, 200
_BINS = 300
_ROUTE_POINTS = 1500
_EDGES_S = 3.0


@dataclass(frozen=True)
class Chart:
    title: str
    x_range: tuple[float, float]
    y_range: tuple[float, float]
    lines: dict[str, str]  # SVG paths by series


def _path(x: Array, y: Array) -> str:
    """Lifts the pen at each NaN, and leaves a dot for a point that stands alone."""
    steps, pen_down = [], False
    for px, py in zip(x.tolist(), y.tolist(), strict=True):
        if math.isfinite(py):
            steps.append(f"L{px:.1f} {py:.1f}" if pen_down else f"M{px:.1f} {py:.1f}h0")
        pen_down = math.isfinite(py)
    return "".join(steps)


def line_chart(title: str, x: Array, series: dict[str, Array], peaks: bool = False) -> Chart:
    """Draws the mean, or with `peaks` the maximum, of each stretch of x, which must not fall."""
    shares = (x - x[0]) / (x[-1] - x[0] or 1)
    starts = np.unique((shares * _BINS).astype(int), return_index=True)[1]
    binned = {}
    for name, values in series.items():
        counts = np.add.reduceat(np.isfinite(values), starts, dtype=int)
        means = np.add.reduceat(np.nan_to_num(values), starts) / np.where(counts, counts, np.nan)
        binned[name] = np.fmax.reduceat(values, starts) if peaks else means
    top = max(float(np.nan_to_num(values).max()) for values in binned.values()) * 1.05 or 1
    unit = 10.0 ** math.floor(math.log10(top)) / 2
    top = math.ceil(top / unit) * unit
    lines = {n: _path(shares[starts] * WIDTH, HEIGHT * (1 - y / top)) for n, y in binned.items()}
    return Chart(title, (x[0], x[-1]), (0, top), lines)


@dataclass(frozen=True)
class RouteMap:
    box: str
    extent: tuple[float, float]
    start: tuple[float, float]
    lines: dict[str, str]


def route_map(route: Array) -> RouteMap:
    """From rows of x, y, held and area sprayed so far. The odometry frame's +y is up."""
    starts = np.arange(0, len(route), math.ceil(len(route) / _ROUTE_POINTS))
    extent = np.ptp(route[:, :2], axis=0)
    zoom = WIDTH / max(extent.max(), 0.1)
    x, y = ((route[starts, :2] - (route[:, 0].min(), route[:, 1].max())) * (zoom, -zoom)).T
    sprayed = np.diff(route[starts, 3], append=route[-1, 3]) > 0
    held = np.maximum.reduceat(route[:, 2], starts) > 0
    lines = {
        name: _path(x, np.where(shown, y, np.nan))
        for name, shown in (("driven", True), ("sprayed", sprayed), ("held", held))
    }
    width, height = extent * zoom
    box = f"{width / 2 - WIDTH / 2 - 30:.0f} -40 {WIDTH + 60} {height + 80:.0f}"
    return RouteMap(box, (extent[0], extent[1]), (x[0], y[0]), lines)


def edge_chart(recorded: Array, replanned: Array, nozzles: int, origin: float) -> Chart:
    """Both sets of (nozzle, open, close) rows, over the first seconds of recorded spraying."""
    start, lines = recorded[:, 1].min(), {}
    for name, pulses, offset in (("recorded", recorded, 0.3), ("replanned", replanned, 0.65)):
        shown = pulses[(pulses[:, 2] > start) & (pulses[:, 1] < start + _EDGES_S)]
        spans = ((shown[:, 1:] - start) / _EDGES_S * WIDTH).clip(0, WIDTH)
        rows = (shown[:, 0] + offset) / nozzles * HEIGHT
        lines[name] = "".join(
            f"M{a:.1f} {y:.1f}H{b:.1f}" for (a, b), y in zip(spans, rows, strict=True)
        )
    return Chart(
        "Valve signals, by nozzle",
        (start - origin, start - origin + _EDGES_S),
        (nozzles - 1, 0),
        lines,
    )
