"""A second process that owns an output, and closes it when the driver dies or stalls.

It has to own the output, because Linux gives a GPIO line to one process at a time.
"""

import contextlib
import signal
import subprocess
import sys
from multiprocessing.connection import Connection, Pipe

from weed_perception.settings import Valve
from weed_perception.spraying.outputs.devices import cause_of, open_device
from weed_perception.spraying.outputs.output import EXPIRY_MS, Answers, Output

_START_S, _EXIT_S = 20.0, 0.5


class Supervised(Output):
    """The driver's end. The supervisor answers with a number, or with the text of its failure."""

    def __init__(self, valve: Valve, nozzles: int) -> None:
        self._answers = Answers("the supervisor")
        self._pipe, far_end = Pipe()
        with far_end:
            # In a session of its own, it is spared the Ctrl-Z that stops the driver.
            self._process = subprocess.Popen(
                [sys.executable, "-m", __name__, str(far_end.fileno())],
                pass_fds=[far_end.fileno()],
                stdin=subprocess.DEVNULL,
                start_new_session=True,
            )
        try:
            self._pipe.send((valve, nozzles))
            if not self._pipe.poll(_START_S):
                raise TimeoutError("the supervisor did not start")
            self.frame_s = self._answer()
        except BaseException:
            self.release()
            raise

    def _answer(self) -> float:
        try:
            answer = self._pipe.recv()
        except (EOFError, ConnectionError):
            answer = "the supervisor has died"
        if isinstance(answer, str):
            raise OSError(answer)
        return answer

    def write(self, opened: frozenset[int], speed: float) -> None:
        while self._pipe.poll():
            self._answers.heard(int(self._answer()))
        self._pipe.send((self._answers.next_number(), opened, speed))

    def release(self) -> None:
        self._pipe.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_S)
        self._process.kill()
        self._process.wait()


def _supervise(driver: Connection) -> None:
    with contextlib.ExitStack() as stack:
        output = open_device(*driver.recv())
        stack.callback(output.release)
        for _ in range(3):  # a datagram may be lost
            stack.callback(output.shut)
        driver.send(output.frame_s)
        while True:
            if driver.poll(EXPIRY_MS / 1000):
                number, opened, speed = driver.recv()
                output.write(opened, speed)
                driver.send(number)
            else:
                output.shut()


def main() -> None:
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        signal.signal(number, lambda *_: sys.exit(0))
    with Connection(int(sys.argv[1])) as driver:
        try:
            _supervise(driver)
        except Exception as error:  # the driver's death, or whatever the device's library raises
            with contextlib.suppress(OSError):
                driver.send(cause_of(error))


if __name__ == "__main__":
    main()
