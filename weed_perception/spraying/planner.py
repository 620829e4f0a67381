"""Observations and odometry in, a schedule out. Time is always an argument."""

import cmath
import math
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from weed_perception.classes import FALLOW, SMALLEST_WEED_M2, Array
from weed_perception.errors import InputError
from weed_perception.settings import Settings
from weed_perception.spraying.applied import Applied
from weed_perception.spraying.boom import COMMAND_LEAD_S, Boom
from weed_perception.spraying.camera import Cameras, CameraView
from weed_perception.spraying.coverage import blind_nozzles, in_words
from weed_perception.spraying.crop_watch import CropWatch
from weed_perception.spraying.ground_map import UNSEEN, GroundMap
from weed_perception.spraying.interlocks import CameraWatch, OdometryWatch, model_objection
from weed_perception.spraying.motion import Forecast, Motion, Odometry
from weed_perception.spraying.nozzle_test import NozzleTest, standstill_objection
from weed_perception.spraying.schedule import VALID_S, Pulse, Schedule
from weed_perception.spraying.sights import CLASS_BITS, CROP_SIGHT, WEED_SIGHT, top_sights
from weed_perception.spraying.status import DISARMED, HOLDING, SPRAYING, Status
from weed_perception.vision.observation import Observation

REPLAN_S = 0.04  # call `plan` after `frames_a_plan` observations, and at least this often
ADJUSTABLE = "spray.weed_margin", "spray.crop_buffer", "boom.masked"
_SHORT_GUESS_S = 0.03  # odometry is extrapolated this far without waiting for its next sample
_MAX_WAITING = 64
_UNARMED = "call sprayer/arm to start"


class _Run:
    """What the planner knows of the ground during one unbroken run of odometry."""

    def __init__(self, settings: Settings, motion: Motion, views: dict[str, CameraView]) -> None:
        self.motion, self.views = motion, dict(views)
        self.ground = GroundMap(settings, [*views.values()], motion.at(motion.last_stamp))
        self.applied = Applied(settings)
        self.waiting: deque[tuple[str, Observation]] = deque(maxlen=_MAX_WAITING)
        self.last_views: dict[str, complex] = {}

    def has(self, views: dict[str, CameraView]) -> bool:
        return views.items() <= self.views.items()


class Planner:
    def __init__(
        self, settings: Settings, cameras: Cameras, topic: Callable[[str], str] = str
    ) -> None:
        """`topic` gives a topic's full name, for messages about what is being waited on."""
        self._settings, self._cameras, self._topic = settings, cameras, topic
        self._boom = Boom(settings)
        self._crop_watch = CropWatch(settings.safety)
        self._models: dict[str, tuple[str, float | None]] = {}
        self._armed, self._refusal = False, _UNARMED
        self._tripped = ""
        self._weeds_late = 0
        self._run: _Run | None = None
        self._faults: dict[str, str] = {}
        self._blind: tuple[object, frozenset[int]] = None, frozenset()
        self._working_cameras = len(settings.cameras)
        self.frames_a_plan = max(len(settings.cameras) // 2, 1)
        """A plan costs more than a frame, so many cameras may share one."""
        self.switched_off = ""
        """Why the operator's switch keeps the valves closed, if it does."""
        self.distrusted: dict[str, str] = {}
        """Cameras whose stamps cannot be believed, with the reasons."""
        self._restart()
        self.status = Status(DISARMED, self._refusal)

    def _restart(self) -> None:
        safety = self._settings.safety
        self._odometry = OdometryWatch(safety.odometry_timeout, self._topic("odom"))
        self._watches = {
            camera: CameraWatch(safety.image_timeout, self._topic(f"{camera}/observation"))
            for camera in self._settings.cameras
        }
        self._schedule = Schedule(-math.inf, -math.inf)
        self._begun: dict[int, Pulse] = {}
        self._test: NozzleTest | None = None
        self._now, self._newest_frame = -math.inf, 0.0

    def _tick(self, now: float) -> None:
        if now < self._now - 0.01:
            self._restart()
            self._odometry.complain("the clock went back", now)
        self._now = now

    def arm(self, armed: bool, cause: str = "disarmed by the operator") -> str:
        """Arm or disarm, and return the reason if arming is refused."""
        refusal = self._arming_objection() if armed else ""
        self._test = None
        self._armed = armed and not refusal
        self._refusal = refusal or cause
        self._tripped = "" if self._armed else self._tripped
        if self._armed and self._crop_watch.latched:
            self._crop_watch = CropWatch(self._settings.safety)
        return refusal

    def set_fault(self, source: str, fault: str) -> None:
        """A fault disarms, and arming is refused until its source reports an empty one."""
        if fault == self._faults.get(source, ""):
            return
        self._faults[source] = fault
        if self._armed:
            self._tripped = f"; it was disarmed because {fault}"
        self.arm(False, self._arming_objection() or _UNARMED + self._tripped)

    def _arming_objection(self) -> str:
        return next(filter(None, self._faults.values()), "") or self._model_objection()

    def adjust(self, changes: Mapping[str, Any]) -> None:
        """Change some of the `ADJUSTABLE` settings."""
        for name in changes.keys() - set(ADJUSTABLE):
            raise InputError(f"{name}: is read at start-up; {', '.join(ADJUSTABLE)} can change")
        self._settings = self._settings.changed(changes, "refused")
        if self._run:
            self._run.ground.set_margins(self._settings.spray)

    def test_nozzles(self, nozzles: list[int], seconds: float, now: float) -> None:
        """Open some nozzles, or else all, one after another. Raises InputError to refuse."""
        self._tick(now)
        if objection := self._test_objection(now):
            raise InputError(objection)
        self._test = NozzleTest(self._settings.boom, nozzles, seconds, now + COMMAND_LEAD_S)

    def _test_objection(self, now: float) -> str:
        if not self._armed:
            return f"the sprayer is disarmed: {self._refusal}"
        objection = self.switched_off or self._odometry.objection(now)
        return objection or standstill_objection(self._odometry.motion)

    def opened_since(self, time: float) -> list[int]:
        return [nozzle for nozzle, pulse in self._begun.items() if pulse.close > time]

    def ground_flags(self, points: Array, now: float) -> Array:
        """The map's flags under points of base_link."""
        if not (run := self._run):
            return np.full(points.shape, UNSEEN)
        pose = run.motion.at(min(now, run.motion.last_stamp + REPLAN_S))
        return run.ground.flags_at(pose.position + points * cmath.exp(1j * pose.yaw))

    def set_model(self, source: str, crop: str, crop_risk: float | None) -> None:
        """Note which model `source` runs, and disarm if that model must not spray."""
        if self._models.get(source) != (crop, crop_risk):
            self._models[source] = crop, crop_risk
            if refusal := self._model_objection():
                self._armed, self._refusal = False, refusal

    def _model_objection(self) -> str:
        for crop, crop_risk in self._models.values():
            if self._settings.crop not in (None, crop):
                return f"the model is for {crop}, but the crop is {self._settings.crop}"
            if objection := model_objection(crop, crop_risk, self._settings.safety):
                return objection
        return ""

    def add_odometry(self, odometry: Odometry, now: float) -> None:
        self._tick(now)
        self._odometry.add(odometry, now)

    def observe(self, camera: str, observation: Observation, now: float) -> None:
        self._tick(now)
        self.set_model(camera, observation.crop, observation.crop_risk)
        self._newest_frame = observation.stamp
        stamp = observation.stamp + self._settings.stamp_offset.get(camera, 0)
        watch, view, run = self._watches[camera], self._cameras.views.get(camera), self._current()
        if camera in self.distrusted or not watch.on_time(stamp, now):
            return
        fault = ""
        if view and observation.readable and not view.lens.fits(observation.source_size):
            sizes = *observation.source_size, view.lens.width, view.lens.height
            fault = "the image is {}x{} but its calibration is for {}x{}".format(*sizes)
        hold = watch.judge(observation, run.motion.ahead(stamp).odometer if run else None, fault)
        if run and view and stamp >= run.motion.first_stamp and (hold or observation.readable):
            run.waiting.append((camera, replace(observation, stamp=stamp, hold_reason=hold)))

    def _current(self) -> _Run | None:
        """The run so far, or an empty one after a jump or a change of calibration."""
        motion, views = self._odometry.motion, self._cameras.views
        if motion is None or not views:
            self._run = None
        elif not (self._run and self._run.motion is motion and self._run.has(views)):
            self._run = None  # frees the old map before the new one is made
            try:
                self._run = _Run(self._settings, motion, views)
            except InputError as error:
                self._armed, self._refusal = False, str(error)
            for watch in self._watches.values():
                watch.forget_pictures()
        return self._run

    def plan(self, now: float) -> Schedule:
        """Plan the next moments and bring `status` up to date."""
        self._tick(now)
        run, before = self._current(), self._schedule
        sent = [p._replace(close=min(p.close, before.valid_until)) for p in before.pulses]
        self._begun |= {p.nozzle: p for p in sent if p.open <= min(now + COMMAND_LEAD_S, p.close)}
        path, max_speed = None, self._max_speed()
        if run and now - run.motion.last_stamp <= 2 * self._settings.safety.odometry_timeout:
            path = run.motion.ahead(now)
            run.ground.follow(path.start)
            run.applied.record(sent, before.stamp, path)
            if path.speed < self._settings.spray.min_speed:
                run.applied.interrupt()
            while run.waiting and self._is_due(run, *run.waiting[0], path):
                self._map(run, *run.waiting.popleft(), path)

        speed = path.speed if path else math.nan
        pulses: list[Pulse] = []
        faults, masked = self._camera_faults(now), frozenset(self._settings.boom.masked or ())
        blind = self._blind_nozzles(faults)
        if self._test and (now >= self._test.end or self._test_objection(now)):
            self._test = None
        if not self._armed:
            state, reason = DISARMED, self._refusal
        elif self._test:
            state, reason = SPRAYING, self._test.notice(now)
            pulses = self._test.pulses(now)
        elif (objection := self._objection(now, speed, faults, blind)) or not (run and path):
            state, reason = HOLDING, objection
        else:
            state, reason = SPRAYING, self._notice(speed, max_speed, faults, blind)
            run.applied.recall(run.ground, path)
            # A pulse may still be ending while its nozzle's next one is too close to be recalled.
            pulses = [p for p in sent if p.open <= now < p.close and p != self._begun[p.nozzle]]
            pulses += self._boom.pulses(run.ground, path, self._begun)
        pulses = [p for p in pulses if p.nozzle not in masked]
        if faults and not self._test:
            pulses = [p for p in pulses if p.nozzle not in blind]
        # A pulse that this plan leaves out ends now.
        self._begun = {n: p._replace(close=min(p.close, now)) for n, p in self._begun.items()}
        self.status = Status(state, reason, speed, max_speed, self._weeds_late)
        self._schedule = Schedule(now, now + VALID_S, tuple(pulses), self._newest_frame)
        return self._schedule

    def _is_due(self, run: _Run, camera: str, frame: Observation, path: Forecast) -> bool:
        """A frame waits for the odometry of its moment for as long as the boom leaves it time."""
        wait = path.start.stamp - frame.stamp + self._boom.longest_delay + VALID_S + REPLAN_S
        room = run.views[camera].near_x - self._settings.boom.x
        return frame.stamp - run.motion.last_stamp < _SHORT_GUESS_S or path.speed * wait > room

    def _map(self, run: _Run, camera: str, frame: Observation, path: Forecast) -> None:
        view, pose, boom = run.views[camera], run.motion.at(frame.stamp), self._settings.boom
        top = top_sights(frame, view, self._settings)
        if not frame.hold_reason:
            length = view.far_x - view.near_x
            fresh = min(abs(pose.position - run.last_views.get(camera, pose.position)), length)
            run.last_views[camera] = pose.position
            if fresh > 0.001:
                coarse = top[::4, ::4]
                crop, plants = (np.count_nonzero(coarse >= s) for s in (CROP_SIGHT, WEED_SIGHT))
                m2 = (4 * view.pixel) ** 2 * fresh / length
                self._crop_watch.add(fresh / self._working_cameras, crop * m2, (plants - crop) * m2)
            self._count_late(run, top, view, pose, path)
        # On a turn the boom also moves sideways, and a footprint's corners stick out of its lane.
        corners = abs(path.curvature * boom.x) * boom.spray_length / 2
        extra_buffer = min(run.motion.noise + corners, 0.1)
        run.ground.insert(top, view, pose, bool(frame.hold_reason), extra_buffer)

    def _count_late(
        self, run: _Run, top: Array, view: CameraView, pose: Odometry, path: Forecast
    ) -> None:
        """Count weeds, new to the map, that the boom will have passed before a valve can open."""
        delay = path.start.stamp - pose.stamp + COMMAND_LEAD_S + self._boom.longest_delay
        reached = self._settings.boom.x + path.speed * delay
        if reached < view.origin.real or not self._armed:
            return
        is_weed = (top & CLASS_BITS == WEED_SIGHT).view(np.uint8)
        _, _, stats, centres = cv2.connectedComponentsWithStats(is_weed)
        weeds = view.origin + (centres[1:] @ (1, 1j)) * view.pixel
        large = stats[1:, cv2.CC_STAT_AREA] * view.pixel**2 >= SMALLEST_WEED_M2
        late = pose.position + weeds[large & (weeds.real < reached)] * cmath.exp(1j * pose.yaw)
        self._weeds_late += int(np.count_nonzero(run.ground.flags_at(late) & UNSEEN))

    def _max_speed(self) -> float:
        """The speed above which ground slips between frames, or reaches the boom unplanned."""
        boom, speeds = self._settings.boom, []
        clearance = boom.spray_length / 2 + self._settings.spray.crop_buffer
        for camera, view in self._cameras.views.items():
            if timing := self._watches[camera].timing():
                gap, latency = timing
                delay = gap + max(latency, 0) + COMMAND_LEAD_S + self._boom.longest_delay
                delay += REPLAN_S * (self.frames_a_plan > 1)
                speeds += [
                    (view.far_x - view.near_x) / gap,
                    (view.far_x - boom.x - clearance) / delay,
                ]
        return min(speeds, default=math.nan)

    def _crop(self) -> str:
        return self._settings.crop or next((crop for crop, _ in self._models.values()), "crop")

    def _camera_faults(self, now: float) -> dict[str, str]:
        faults = {}
        for camera, watch in self._watches.items():
            fault = self._cameras.faults.get(camera)
            if fault and self._cameras.awaits_lens(camera):
                fault += f" on {self._topic(f'{camera}/camera_info')}"
            if fault := self.distrusted.get(camera) or fault or watch.objection(now):
                faults[camera] = f"{camera}: {fault}"
        self._working_cameras = max(len(self._watches) - len(faults), 1)
        return faults

    def _blind_nozzles(self, faults: dict[str, str]) -> frozenset[int]:
        views = self._cameras.views
        given = [*faults], [*views.values()], self._settings.spray.crop_buffer
        if given != self._blind[0]:
            self._blind = given, blind_nozzles(self._settings, views, faults.keys())
        return self._blind[1]

    def _objection(
        self, now: float, speed: float, faults: dict[str, str], blind: frozenset[int]
    ) -> str:
        if objection := self.switched_off or self._odometry.objection(now):
            return objection
        if len(blind) == self._settings.boom.nozzles:
            return next(iter(faults.values()))
        if self._crop() != FALLOW and (objection := self._crop_watch.objection(self._crop())):
            return objection
        if speed < -self._settings.spray.min_speed:
            return "reversing"
        if speed < self._settings.spray.min_speed:
            return f"below the minimum speed of {self._settings.spray.min_speed:g} m/s"
        return ""

    def _notice(
        self, speed: float, max_speed: float, faults: dict[str, str], blind: frozenset[int]
    ) -> str:
        notices = ["fallow: every plant is sprayed"] if self._crop() == FALLOW else []
        notices += faults.values()
        if blind:
            notices.append(f"closed for want of a camera: {in_words(blind)}")
        if masked := self._settings.boom.masked:
            notices.append(f"masked: {in_words(masked)}")
        if speed > max_speed:
            notices.append(f"too fast: weeds are missed above {max_speed:.1f} m/s")
        return "; ".join(notices)
