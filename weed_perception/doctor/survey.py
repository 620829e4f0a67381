"""What was heard on a live graph, and what it means."""

import math
import statistics
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from weed_perception.doctor import machine
from weed_perception.doctor.finding import Finding, judged
from weed_perception.errors import InputError
from weed_perception.formats.images import decode_message
from weed_perception.formats.messages import Message
from weed_perception.settings import Settings
from weed_perception.spraying.camera import Cameras
from weed_perception.spraying.interlocks import stamp_objection
from weed_perception.spraying.motion import odometry_from_message

_CLOCKS = (
    "stamp messages from this computer's clock: run chrony between computers, and set "
    "use_sim_time only with a /clock"
)
_LOSSY = (
    "frames get lost when large and best effort; publish them reliably, or give the camera's "
    "driver the shipped fastdds.xml"
)


@dataclass
class Heard:
    """One topic. `alike` are other topics of its type, for a remedy."""

    topic: str
    publishers: int = 0
    best_effort: bool = False
    alike: list[str] = field(default_factory=list)
    arrivals: list[float] = field(default_factory=list)
    stamps: list[float] = field(default_factory=list)
    last: Message | None = None

    @property
    def gap(self) -> float:
        """Between messages, on average."""
        count = len(self.arrivals) - 1
        return (self.arrivals[-1] - self.arrivals[0]) / count if count > 0 else math.inf

    @property
    def latency(self) -> float:
        return statistics.median(np.subtract(self.arrivals, self.stamps))


@dataclass
class Survey:
    cameras: Cameras
    odometry: Heard
    status: Heard
    valves: Heard
    images: dict[str, Heard]
    infos: dict[str, Heard]
    observations: dict[str, Heard]
    switches: list[Heard]


def _presence(heard: Heard, source: str) -> Finding:
    if heard.last is not None:
        kind = "best effort" if heard.best_effort else "reliable"
        rate = f"{1 / heard.gap:.1f} a second" if len(heard.arrivals) > 1 else "one message"
        return Finding(heard.topic, "ok", f"{rate}, {kind}")
    if heard.publishers:
        remedy = _LOSSY if heard.best_effort and "image" in heard.topic else f"restart {source}"
        return Finding(heard.topic, "fail", "is advertised, but nothing arrives", remedy)
    instead = f", or remap it to {' or '.join(heard.alike)}" * bool(heard.alike)
    remedy = f"start {source} with this ROS_DOMAIN_ID and namespace{instead}"
    return Finding(heard.topic, "fail", "nobody publishes it", remedy)


def _stream(heard: Heard, source: str, timeout: float, offset: float = 0.0) -> Iterator[Finding]:
    yield _presence(heard, source)
    if heard.last is None:
        return
    if heard.publishers > 1:
        detail = f"{heard.publishers} publishers"
        yield Finding(heard.topic, "fail", detail, "stop all but one, or remap the others")
    longest = float(np.diff(heard.arrivals).max()) if len(heard.arrivals) > 1 else math.inf
    if longest > timeout:
        detail = f"falls silent for longer than its timeout of {timeout:g} s"
        yield Finding(heard.topic, "fail", detail, f"raise the rate of {source}")
    age = heard.latency - offset
    objection = stamp_objection("its", heard.arrivals[-1] - age, heard.arrivals[-1], timeout)
    if len(heard.stamps) > 1 and len(set(heard.stamps)) == 1:
        objection = f"its stamp stays at {heard.stamps[0]:.3f}"
    detail = objection or f"stamps are {1000 * age:.0f} ms old on arrival"
    yield judged(f"{heard.topic} clock", detail, not objection, _CLOCKS)


def _camera(survey: Survey, camera: str, settings: Settings) -> Iterator[Finding]:
    masks, is_remote = survey.observations[camera], camera not in survey.images
    image, view = survey.images.get(camera, masks), survey.cameras.views.get(camera)
    offset = settings.stamp_offset.get(camera, 0)
    source = "cameras.launch.py, and the camera's driver," if is_remote else "the camera's driver"
    yield from _stream(image, source, settings.safety.image_timeout, offset)
    if camera not in settings.intrinsics:
        yield _presence(survey.infos[camera], "the camera's driver")
    if not view:
        remedy = f"calibrate the lens and publish it, or set intrinsics.{camera}; check its mount"
        yield Finding(f"{camera} view", "fail", survey.cameras.faults[camera], remedy)
    if image.last is None:
        return
    try:
        stated = is_remote and (image.last.source_height, image.last.source_width)
        rows, columns = stated or decode_message(image.last).shape[:2]
    except InputError as error:
        yield Finding(f"{camera} frames", "fail", str(error), "set the driver to a colour encoding")
        return
    if view and rows:
        detail = f"{columns}x{rows}, calibrated at {view.lens.width}x{view.lens.height}"
        remedy = "calibrate the lens in the mode that the camera runs in"
        yield judged(f"{camera} frames", detail, view.lens.fits((columns, rows)), remedy)
    if not is_remote:
        yield _presence(masks, "robot.launch.py")
    if masks.last is not None and masks.last.hold_reason:
        remedy = "point a clean, focused, lit camera at the field; for a new field, use `adapt`"
        yield Finding(f"{camera} view", "fail", masks.last.hold_reason, remedy)
    if math.isfinite(masks.gap) and masks.gap > 1.25 * image.gap:
        detail = f"only {image.gap / masks.gap:.0%} of frames are segmented"
        yield Finding(masks.topic, "warn", detail, "lower the frame rate, or add a computer")


def findings(survey: Survey, settings: Settings) -> Iterator[Finding]:
    yield from _stream(survey.odometry, "the odometry", settings.safety.odometry_timeout)
    for camera in settings.cameras:
        yield from _camera(survey, camera, settings)
    for switch in survey.switches:
        yield _presence(switch, "the switch's node")
    yield _presence(survey.valves, "robot.launch.py")
    yield _presence(survey.status, "robot.launch.py")
    if (status := survey.status.last) is not None:
        detail = ": ".join(filter(None, (status.state, status.reason)))
        remedy = "see this reason in docs/safety.md; at standstill, too slow is expected"
        yield judged("sprayer", detail, status.state != "holding", remedy, grave=False)
    if survey.cameras.views.keys() != set(settings.cameras):
        return
    yield machine.coverage(settings, survey.cameras)
    # Masks give the whole latency; without the nodes, the images give the best case.
    whole = all(math.isfinite(heard.gap) for heard in survey.observations.values())
    streams = survey.observations if whole else survey.observations | survey.images
    timings = {c: (h.gap, h.latency) for c, h in streams.items() if math.isfinite(h.gap)}
    highest = machine.highest_speed(settings, survey.cameras, timings)
    if len(timings) == len(streams) and math.isfinite(highest):
        last = survey.odometry.last
        present = abs(odometry_from_message(last).velocity) if last is not None else 0.0
        basis = "as the masks arrive" if whole else "at best, before the time to segment"
        yield machine.speed(highest, basis, settings, present)
