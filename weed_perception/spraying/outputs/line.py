"""The driver's line to the valves: an output, kept fresh, and what follows when it fails."""

import contextlib
import math
import time

from weed_perception.settings import Settings
from weed_perception.spraying.outputs.devices import (
    NEED_A_SUPERVISOR,
    cause_of,
    open_device,
    watchdog_objection,
)
from weed_perception.spraying.outputs.output import REFRESH_S, Output

_RETRY_S = 1.0
_PROBATION_S = 0.3


class ValveLine:
    """While there is a `fault`, only closed valves are written. It ends when the output works
    again and the planner has been seen disarmed, so spraying never resumes by itself."""

    def __init__(self, settings: Settings) -> None:
        self._valve, self._nozzles = settings.valve, settings.boom.nozzles
        self._output = None if self._valve.is_real else Output()
        self._tried_at = self._opened_at = self._written_at = -math.inf
        self._written = frozenset[int]()
        self.fault = "the valve driver is opening its output" if self._valve.is_real else ""

    @property
    def wants_opening(self) -> bool:
        return self._output is None and time.monotonic() - self._tried_at > _RETRY_S

    def open(self) -> None:
        """This may take seconds."""
        self._tried_at = time.monotonic()
        if objection := watchdog_objection(self._valve):
            self._fail(objection)
            return
        opener = open_device
        if self._valve.supervisor and self._valve.output in NEED_A_SUPERVISOR:
            from weed_perception.spraying.outputs.supervisor import Supervised

            opener = Supervised
        try:
            output = opener(self._valve, self._nozzles)
        except Exception as error:  # four libraries, each with errors of its own
            self._fail(cause_of(error))
        else:
            self._opened_at, self._output = time.monotonic(), output

    def busy_for(self) -> float:
        """Seconds until the wire is free. Writing sooner would queue frames, ever later."""
        frame_s = self._output.frame_s if self._output else 0
        return max(self._written_at + frame_s - time.monotonic(), 0)

    def write(self, opened: frozenset[int], speed: float) -> None:
        """Call this at every edge, and several times in `REFRESH_S`."""
        opened, now = frozenset() if self.fault else opened, time.monotonic()
        if self._output and (opened != self._written or now - self._written_at >= REFRESH_S):
            try:
                self._output.write(opened, speed)
            except Exception as error:
                self._fail(cause_of(error))
            self._written, self._written_at = opened, now

    def on_disarmed(self) -> None:
        if self._output and self._written_at - self._opened_at > _PROBATION_S:
            self.fault = ""

    def _fail(self, cause: str) -> None:
        self.fault = f"the {self._valve.output} output failed: {cause}"
        self.close()

    def close(self) -> None:
        output, self._output = self._output, None
        for step in (output.shut, output.release) if output else ():
            with contextlib.suppress(Exception):  # what cannot be told to close will expire
                step()
