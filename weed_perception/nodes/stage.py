"""A node that works on each camera's newest frame."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from weed_perception.formats import messages
from weed_perception.formats.messages import Message
from weed_perception.nodes.base import ERROR, OK, RELIABLE, WARN, SprayerNode

_SILENCE_S = 2.0
_UNWANTED_FRAMES = 15  # after which even receiving them is given up


class Stage(SprayerNode):
    """Frames are received at once and processed on other threads. One that is overtaken while it
    waits is dropped and counted, so latency stays flat however slow the work is."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.topics: dict[str, str] = {}
        self._waiting: dict[str, tuple[str, bytes]] = {}
        self._arrived = threading.Condition()
        self._heard = dict.fromkeys(self.settings.cameras, time.monotonic())
        self._counts = dict.fromkeys(("processed", "dropped", "unreadable"), 0)
        self._last_ms, self._fault, self._stopping = 0.0, "", False
        self._busy: set[str] = set()
        self._workers: list[threading.Thread] = []
        self.start_workers(1)

    def start_workers(self, count: int) -> None:
        """Work on up to `count` cameras at once. One camera's frames always stay in order."""
        while len(self._workers) < count:
            self._workers.append(threading.Thread(target=self._work, daemon=True))
            self._workers[-1].start()

    def process(self, camera: str, message: Message) -> None:
        raise NotImplementedError

    def follow(self, suffix: str, msgtype: str, is_wanted: Callable[[str], object]) -> None:
        """Process a topic of each camera, while that camera's results are wanted."""
        subscriptions, unwanted = dict[str, Any](), Counter[str]()

        def receive(camera: str, data: bytes) -> None:
            self._heard[camera] = time.monotonic()
            if is_wanted(camera):
                self.offer(camera, msgtype, data)
            else:
                unwanted[camera] += 1

        def review() -> None:
            for camera, topic in self.topics.items():
                if is_wanted(camera):
                    unwanted[camera] = 0
                if unwanted[camera] > _UNWANTED_FRAMES:
                    self._heard[camera] = time.monotonic()  # this silence is of our own making
                    if camera in subscriptions:
                        self.destroy_subscription(subscriptions.pop(camera))
                elif camera not in subscriptions:
                    callback = partial(receive, camera)
                    subscriptions[camera] = self.listen_raw(topic, msgtype, callback, RELIABLE)

        self.topics = {c: self.resolve_topic_name(f"{c}/{suffix}") for c in self.settings.cameras}
        review()
        self.every(0.2, review)

    def offer(self, camera: str, msgtype: str, data: bytes) -> None:
        with self._arrived:
            self._counts["dropped"] += camera in self._waiting
            self._waiting[camera] = msgtype, data
            self._heard[camera] = time.monotonic()
            self._arrived.notify()

    def _work(self) -> None:
        while True:
            with self._arrived:
                self._arrived.wait_for(lambda: self._waiting.keys() - self._busy or self._stopping)
                if self._stopping:
                    return
                camera = next(name for name in self._waiting if name not in self._busy)
                self._busy.add(camera)
                msgtype, data = self._waiting.pop(camera)
            start, outcome = time.perf_counter(), "processed"
            try:
                self.process(camera, messages.deserialize(data, msgtype))
            except Exception as error:  # one bad frame never stops a node
                outcome = "unreadable"
                self._fault = f"{camera}: skipped a frame: {error}"
                self.get_logger().error(self._fault, throttle_duration_sec=5.0)
            with self._arrived:
                self._busy.remove(camera)
                self._counts[outcome] += 1
                self._last_ms = 1000 * (time.perf_counter() - start)

    def health(self) -> tuple[int, str, Mapping[str, object]]:
        figures = {**self._counts, "latency_ms": round(self._last_ms, 2)}
        fault, self._fault = self._fault, ""
        since = time.monotonic() - _SILENCE_S
        if silent := [self.topics[camera] for camera, last in self._heard.items() if last < since]:
            waiting = f"waiting for {', '.join(silent)}"
            self.get_logger().warning(waiting, throttle_duration_sec=30.0)
            return ERROR, waiting, figures
        return (WARN, fault, figures) if fault else (OK, "running", figures)

    def stop(self) -> None:
        with self._arrived:
            self._stopping = True
            self._arrived.notify_all()
        for worker in self._workers:
            worker.join()
