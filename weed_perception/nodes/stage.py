"""A node that works on each camera's newest frame."""

import threading
import time
from collections.abc import Mapping
from functools import partial

from weed_perception.formats import messages
from weed_perception.formats.messages import Message
from weed_perception.nodes.base import ERROR, OK, RELIABLE, WARN, SprayerNode

_SILENCE_S = 2.0


class Stage(SprayerNode):
    """Frames are received at once and processed on another thread. One that is overtaken while it
    waits is dropped and counted, so latency stays flat however slow the work is."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.topics: dict[str, str] = {}
        self._waiting: dict[str, tuple[str, bytes]] = {}
        self._arrived = threading.Condition()
        self._heard = dict.fromkeys(self.settings.cameras, time.monotonic())
        self._counts = dict.fromkeys(("processed", "dropped", "unreadable"), 0)
        self._last_ms, self._fault, self._stopping = 0.0, "", False
        self._worker = threading.Thread(target=self._work, daemon=True)
        self._worker.start()

    def process(self, camera: str, message: Message) -> None:
        raise NotImplementedError

    def follow(self, suffix: str, msgtype: str) -> None:
        for camera in self.settings.cameras:
            self.topics[camera] = topic = self.resolve_topic_name(f"{camera}/{suffix}")
            self.listen_raw(topic, msgtype, partial(self.offer, camera, msgtype), RELIABLE)

    def offer(self, camera: str, msgtype: str, data: bytes) -> None:
        with self._arrived:
            self._counts["dropped"] += camera in self._waiting
            self._waiting[camera] = msgtype, data
            self._heard[camera] = time.monotonic()
            self._arrived.notify()

    def _work(self) -> None:
        while True:
            with self._arrived:
                self._arrived.wait_for(lambda: self._waiting or self._stopping)
                if self._stopping:
                    return
                camera = next(iter(self._waiting))
                msgtype, data = self._waiting.pop(camera)
            start = time.perf_counter()
            try:
                self.process(camera, messages.deserialize(data, msgtype))
                self._counts["processed"] += 1
            except Exception as error:  # one bad frame never stops a node
                self._counts["unreadable"] += 1
                self._fault = f"{camera}: skipped a frame: {error}"
                self.get_logger().error(self._fault, throttle_duration_sec=5.0)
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
            self._arrived.notify()
        self._worker.join()
