"""Makes the as-applied record from what the valves really did. Time is always an argument."""

import math
import uuid
from collections.abc import Callable
from typing import NamedTuple

from weed_perception.formats import messages
from weed_perception.formats.messages import Message
from weed_perception.settings import Settings
from weed_perception.spraying.as_applied.entry import Entry, Strip, Tie, Weed, Wetting
from weed_perception.spraying.as_applied.weed_census import WeedCensus
from weed_perception.spraying.camera import Cameras
from weed_perception.spraying.interlocks import OdometryWatch, stamp_objection
from weed_perception.spraying.motion import Motion, Odometry
from weed_perception.spraying.status import SPRAYING, Status
from weed_perception.spraying.valves import ValveState
from weed_perception.vision.observation import Observation

ENTRY_EVERY_S = 0.5
_SETTLE_S = 0.3  # by then the odometry of a moment has arrived
_TIE_EVERY_M = 0.25
_FIX_TIMEOUT_S = 2.0


class Fix(NamedTuple):
    stamp: float
    latitude: float
    longitude: float


def fix_from_message(message: Message) -> Fix | None:
    if message.status.status < 0 or not (abs(message.latitude) <= 90 >= abs(message.longitude) / 2):
        return None
    if message.latitude == message.longitude == 0:  # what some receivers send until they know
        return None
    return Fix(messages.seconds(message.header.stamp), message.latitude, message.longitude)


def _xy(place: complex) -> tuple[float, float]:
    return round(place.real, 3), round(place.imag, 3)


class Logbook:
    """Calls `write` about twice a second, while there is something to tell."""

    def __init__(
        self, settings: Settings, cameras: Cameras, output: str, write: Callable[[Entry], object]
    ) -> None:
        self._settings, self._cameras, self._output, self._write = settings, cameras, output, write
        self._open_delay, self._close_delay, self._flow = (
            settings.per_nozzle(name) for name in ("open_delay", "close_delay", "flow")
        )
        self._nozzle_y = settings.boom.positions
        self._odometry = OdometryWatch(settings.safety.odometry_timeout, "odom")
        self._wet_since: dict[int, float] = {}
        self._wettings: list[tuple[int, float, float]] = []
        self._fixes: list[Fix] = []
        self._weeds: list[Weed] = []
        self._at_work, self._work_s, self._status_at = False, 0.0, math.inf
        self._written_until = math.nan
        self._begin_run(None)

    def _begin_run(self, motion: Motion | None) -> None:
        self._motion, self._run, self._driven = motion, uuid.uuid4().hex[:12], 0.0
        self._census, self._tied_at = WeedCensus(self._cameras.views), complex(math.inf)

    def add_odometry(self, odometry: Odometry, now: float) -> None:
        self._odometry.add(odometry, now)
        if self._odometry.motion is not self._motion:
            self._close_entry(now)
            self._begin_run(self._odometry.motion)
        self.advance(now)

    def add_valves(self, state: ValveState) -> None:
        for nozzle in self._wet_since.keys() - state.open:
            end = state.stamp + self._close_delay[nozzle]
            self._wettings.append((nozzle, self._wet_since.pop(nozzle), end))
        for nozzle in state.open - self._wet_since.keys():
            if nozzle < len(self._flow):
                self._wet_since[nozzle] = state.stamp + self._open_delay[nozzle]

    def add_status(self, status: Status, now: float) -> None:
        """Only time at work counts towards the saving: not roads, headlands or faults."""
        if self._at_work and 0 < now - self._status_at < ENTRY_EVERY_S:
            self._work_s += now - self._status_at
        moving = status.speed >= self._settings.spray.min_speed
        self._at_work, self._status_at = status.state == SPRAYING and moving, now

    def add_fix(self, fix: Fix, now: float) -> str:
        """Return why the fix cannot be used, if it cannot."""
        objection = stamp_objection("GNSS", fix.stamp, now, _FIX_TIMEOUT_S)
        if not objection:
            self._fixes.append(fix)
        return objection

    def add_observation(self, camera: str, frame: Observation) -> None:
        stamp = frame.stamp + self._settings.stamp_offset.get(camera, 0)
        if camera in self._cameras.views and not frame.hold_reason and (pose := self._pose(stamp)):
            places, sizes = self._census.new_weeds(camera, frame, pose)
            self._weeds += [
                Weed(round(stamp, 3), *_xy(place), round(size, 3))
                for place, size in zip(places.tolist(), sizes.tolist(), strict=True)
            ]

    def advance(self, now: float) -> None:
        until = now - _SETTLE_S
        if not until >= self._written_until - 1:  # the start, or the clock went back
            self._written_until = until
        elif until - self._written_until >= ENTRY_EVERY_S:
            self._close_entry(until)

    def finish(self, now: float) -> None:
        self.add_valves(ValveState(now, frozenset()))
        self._close_entry(now + 1)

    def _pose(self, time: float) -> Odometry | None:
        motion, slack = self._motion, self._settings.safety.odometry_timeout + 0.1
        if motion and motion.first_stamp - slack <= time <= motion.last_stamp + slack:
            return motion.at(time)
        return None

    def _strip(self, y: float, start: float, end: float, length: float) -> Strip | None:
        first, last, x = self._pose(start), self._pose(end), self._settings.boom.x
        if not (first and last):
            return None
        ends = first.place(complex(x - length / 2, y)), last.place(complex(x + length / 2, y))
        return (*_xy(ends[0]), *_xy(ends[1]))

    def _take_wettings(self, until: float) -> list[Wetting]:
        # A long one goes in pieces, so that it follows a turn and survives a power cut.
        for nozzle, since in self._wet_since.items():
            if since < until - ENTRY_EVERY_S / 2:
                self._wettings.append((nozzle, since, until))
                self._wet_since[nozzle] = until
        due = [w for w in self._wettings if w[1] < w[2] <= until]
        self._wettings = [w for w in self._wettings if w[2] > until]
        length = self._settings.boom.spray_length
        return [
            Wetting(
                nozzle,
                round(start, 4),
                round(end, 4),
                round(self._flow[nozzle] * (end - start) / 60, 8),
                self._strip(self._nozzle_y[nozzle], start, end, length),
            )
            for nozzle, start, end in due
        ]

    def _take_ties(self, until: float) -> list[Tie]:
        ties, antenna = [], complex(*self._settings.as_applied.antenna)
        for fix in self._fixes:
            pose = self._pose(fix.stamp) if fix.stamp <= until else None
            if pose and abs(pose.place(antenna) - self._tied_at) >= _TIE_EVERY_M:
                self._tied_at = pose.place(antenna)
                ties.append(Tie(round(self._driven_at(pose), 2), *_xy(self._tied_at), *fix[1:]))
        self._fixes = [fix for fix in self._fixes if fix.stamp > until]
        return ties

    def _driven_at(self, pose: Odometry) -> float:
        start = self._pose(self._written_until)
        return self._driven + (abs(pose.position - start.position) if start else 0)

    def _close_entry(self, until: float) -> None:
        boom, since = self._settings.boom, self._written_until
        wettings, ties = self._take_wettings(until), self._take_ties(until)
        known_until = min(until, self._motion.last_stamp) if self._motion else until
        if pose := self._pose(known_until):
            self._driven = self._driven_at(pose)
        if wettings or ties or self._weeds or self._work_s:
            middle = (self._nozzle_y[0] + self._nozzle_y[-1]) / 2
            covered = self._strip(middle, since, known_until, 0) if self._work_s else None
            entry = Entry(
                run=self._run,
                stamp=round(until, 3),
                driven=round(self._driven, 2),
                output=self._output,
                spray_width=boom.spray_width,
                boom_width=round(boom.width, 3),
                covered=covered,
                blanket_litres=round(sum(self._flow) * self._work_s / 60, 8),
                wettings=wettings,
                weeds=self._weeds,
                ties=ties,
            )
            self._weeds, self._work_s = [], 0.0
            self._write(entry)
        self._written_until = until
