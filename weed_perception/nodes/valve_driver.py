"""Executes schedules on a timer of its own, whatever the planner and inference are doing."""

import contextlib
import math
import os
import sys
import threading
import time
from collections.abc import Mapping
from dataclasses import replace

from weed_perception.formats import messages
from weed_perception.formats.messages import Message
from weed_perception.nodes.base import ERROR, LOSSLESS, OK, OUTPUT_FAULT, SprayerNode
from weed_perception.spraying.outputs.line import ValveLine
from weed_perception.spraying.schedule import schedule_from_message
from weed_perception.spraying.status import DISARMED, HOLDING, Status, status_message
from weed_perception.spraying.valves import Valves, valves_message

_LONGEST_SLEEP_S = 0.005
_PRIORITY = 10
_FAULT_EVERY_S = 0.2


def _take_priority() -> bool:
    """Ask for real-time scheduling of all threads: any of them may hold Python's lock."""
    sys.setswitchinterval(0.0002)
    try:
        for thread in os.listdir("/proc/self/task"):  # noqa: PTH208
            with contextlib.suppress(ProcessLookupError):
                os.sched_setscheduler(int(thread), os.SCHED_FIFO, os.sched_param(_PRIORITY))
    except PermissionError:
        return False
    return True


class ValveDriver(SprayerNode):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._valves = Valves(self.settings.boom.nozzles)
        self._states = self.outlet("sprayer/valves", messages.VALVES, LOSSLESS)
        self._statuses = self.outlet("sprayer/status", messages.STATUS)
        self._news = threading.Condition()
        self._stopping, self._commanded, self._worst_lateness = False, False, 0.0
        self.listen("sprayer/command", messages.COMMAND, self._on_command)
        self.every(1.0, self._repeat_state)
        self._line, self._speed = ValveLine(self.settings), 0.0
        self._faults = self.outlet(OUTPUT_FAULT, messages.STRING)
        if self.settings.valve.is_real:
            self.listen("sprayer/status", messages.STATUS, self._on_status)
            self.every(_FAULT_EVERY_S, self._tell_fault)
        self._real_time = _take_priority()
        if not self._real_time:
            self.get_logger().warning("no right to real-time priority (rtprio); edges may be late")
        self._clockwork = threading.Thread(target=self._run, daemon=True)
        self._clockwork.start()

    def _on_command(self, message: Message) -> None:
        schedule = schedule_from_message(message)
        with self._news:
            self._valves.load(schedule, self.now(), time.monotonic())
            self._commanded = True
            self._news.notify()

    def _on_status(self, message: Message) -> None:
        with self._news:
            if math.isfinite(message.speed):
                self._speed = message.speed
            if message.state == DISARMED:
                self._line.on_disarmed()

    def _tell_fault(self) -> None:
        with self._news:
            self._faults(messages.make(messages.STRING, data=self._line.fault))

    def _run(self) -> None:
        # Simulated time moves in steps, and waiting for less than one would spin.
        shortest_sleep = 0.001 if self.settings.use_sim_time else 0
        try:
            while not self._stopping:
                if self._line.wants_opening:
                    self._line.open()
                if busy := self._line.busy_for():
                    time.sleep(busy)
                with self._news:
                    now = self.now()
                    self._switch(now)
                    left = self._valves.next_edge(now) - self.now()
                    self._news.wait(min(max(left, shortest_sleep), _LONGEST_SLEEP_S))
        finally:
            with self._news:
                self._line.close()
                self._valves.refuse("the valve driver has stopped")
                self._switch(self.now())
                self.done = True

    def _switch(self, now: float) -> None:
        reason, line, changed = self._valves.state.reason, self._line, False
        if not line.fault:
            changed = self._valves.switch(now, time.monotonic())
        line.write(self._valves.state.open, self._speed)
        if line.fault:
            self._valves.refuse(line.fault)
            changed |= self._valves.switch(now, time.monotonic())
        if changed:
            self._states(valves_message(self._valves.state, self.settings.boom.nozzles))
            self._worst_lateness = max(self._worst_lateness, self._valves.state.lateness)
            if self._valves.state.reason != reason:
                self._tell_fault()
                self.publish_health()

    def publish_health(self) -> None:
        super().publish_health()
        # A planner that has died cannot say so itself.
        if self._commanded and (reason := self._valves.state.reason) and not self._line.fault:
            self._statuses(status_message(Status(HOLDING, reason), self.now()))

    def _repeat_state(self) -> None:
        with self._news:
            state = replace(self._valves.state, stamp=self.now(), lateness=0.0)
            self._states(valves_message(state, self.settings.boom.nozzles))

    def health(self) -> tuple[int, str, Mapping[str, object]]:
        figures = {
            "output": self.settings.valve.output,
            "real_time_priority": self._real_time,
            "worst_lateness_ms": round(1000 * self._worst_lateness, 2),
        }
        reason = self._valves.state.reason
        return (ERROR, f"closed: {reason}", figures) if reason else (OK, "running", figures)

    def stop(self) -> None:
        with self._news:
            self._stopping = True
            self._news.notify()
        self._clockwork.join()
