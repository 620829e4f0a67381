"""Writing that goes on, in order, while the next frame is worked on."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor


class Background:
    """Blocks once `backlog` jobs are waiting, and raises a job's error in the caller."""

    def __init__(self, backlog: int) -> None:
        self._backlog, self._thread = backlog, ThreadPoolExecutor(1)
        self._jobs: deque[Future[None]] = deque()

    def submit(self, job: Callable[..., None], *arguments: object) -> None:
        while self._jobs and (self._jobs[0].done() or len(self._jobs) >= self._backlog):
            self._jobs.popleft().result()
        self._jobs.append(self._thread.submit(job, *arguments))

    def close(self) -> None:
        self._thread.shutdown()
        while self._jobs:
            self._jobs.popleft().result()
