"""Plays a bag's inputs, and nothing else of it, on a simulated clock."""

import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from pydantic import Field

from weed_perception.errors import InputError
from weed_perception.formats import messages
from weed_perception.nodes.base import OK, SprayerNode
from weed_perception.nodes.feeding import Feeder
from weed_perception.replay.recording import Calibration, Picture
from weed_perception.replay.request import Request
from weed_perception.settings import Section, validated
from weed_perception.spraying.motion import Odometry, odometry_message

_TICK_S = 0.004
_CLOCK = "rosgraph_msgs/msg/Clock"
_LONGEST_PAUSE_S = 2.0


class _Options(Section):
    bag: Path
    image_topic: str = ""
    odom_topic: str = ""
    rate: float = Field(1.0, gt=0, le=10)


class Player(SprayerNode):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        options = validated(_Options, self.options, name)
        request = Request.of(None, None, None, options.image_topic, options.odom_topic)
        self._recording = replace(request, settings=self.settings).open([options.bag])
        self._clock_outlet = self.outlet("/clock", _CLOCK)
        self._feeder = Feeder(self, self._recording.image_types, self._check)
        self._rate = options.rate

    def _check(self) -> None:
        if self.done:
            raise InputError("interrupted")

    def run(self) -> None:
        feeder = self._feeder
        feeder.wait_for_nodes()
        for camera, info in self._recording.calibrations:
            feeder.infos[camera](info)
        if refusal := feeder.arm():
            self.get_logger().warning(f"not armed: {refusal}")
        clock, wall = None, time.monotonic()
        for moment, event in self._recording.events():
            if clock is None or not 0 <= moment - clock < _LONGEST_PAUSE_S:
                clock = moment - _TICK_S
            while clock < moment:
                step = min(_TICK_S, moment - clock)
                clock, wall = min(clock + _TICK_S, moment), wall + step / self._rate
                feeder.spin_until(wall)
                self._clock_outlet(messages.make(_CLOCK, clock=messages.time_message(clock)))
            if self.done:
                return
            match event:
                case Odometry():
                    feeder.odometry(odometry_message(event))
                case Calibration(camera, info):
                    feeder.infos[camera](info)
                case Picture(camera=camera, message=message) if message:
                    feeder.images[camera](message)
        feeder.spin_until(time.monotonic() + 0.3)

    def health(self) -> tuple[int, str, Mapping[str, object]]:
        return OK, f"playing {self.options['bag']}", {}

    def stop(self) -> None:
        self._feeder.close()
        self._recording.close()
