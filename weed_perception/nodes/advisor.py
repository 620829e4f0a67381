"""Sums up the field as the robot drives, and gives advice on request. It commands nothing."""

import json
from collections import Counter
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.task import Future

from weed_perception.advice import advisor
from weed_perception.advice.field import FieldSummary, Means
from weed_perception.advice.products import read_products
from weed_perception.errors import InputError
from weed_perception.formats import messages
from weed_perception.formats.messages import Message
from weed_perception.formats.results import as_json
from weed_perception.nodes.base import ANY_PUBLISHER, LATCHED, LOSSLESS, OK, SprayerNode
from weed_perception.spraying.motion import odometry_from_message
from weed_perception.spraying.tally import Tally
from weed_perception.spraying.valves import valves_from_message
from weed_perception.srv import Advise
from weed_perception.vision.fractal import fractals_from_message


class Advisor(SprayerNode):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._tally, self._species = Tally(self.settings), Counter[str]()
        self._cover, self._dimensions, self._frames = Means(), Means(), 0
        self._crop = self.settings.crop
        self._thinking = ThreadPoolExecutor(1)
        self.listen("odom", messages.ODOMETRY, self._on_odometry, ANY_PUBLISHER)
        self.listen("sprayer/valves", messages.VALVES, self._on_valves, LOSSLESS)
        self.listen("sprayer/model", messages.STRING, self._on_model, LATCHED)
        for camera in self.settings.cameras:
            self.listen(f"{camera}/species", messages.SPECIES, self._on_species, LOSSLESS)
            self.listen(f"{camera}/fractal", messages.FRACTAL, self._on_fractal, ANY_PUBLISHER)
        self.create_service(
            Advise, "advisor/advise", self._advise, callback_group=MutuallyExclusiveCallbackGroup()
        )

    def _on_odometry(self, message: Message) -> None:
        self._tally.add_odometry(odometry_from_message(message))

    def _on_valves(self, message: Message) -> None:
        self._tally.add_valves(valves_from_message(message))

    def _on_model(self, message: Message) -> None:
        self._crop = json.loads(message.data)["crop"]

    def _on_species(self, message: Message) -> None:
        self._species.update(p.species for p in message.plants if p.plant.label == "weed")

    def _on_fractal(self, message: Message) -> None:
        fractals = fractals_from_message(message).items()
        self._cover.add({name: fractal.cover for name, fractal in fractals})
        self._dimensions.add({name: fractal.dimension for name, fractal in fractals})
        self._frames += 1

    def _field(self, request: Any) -> FieldSummary:
        if not (self._frames and self._crop):
            raise InputError("no frame has been seen yet")
        if not 0 <= request.hectares <= 1e6:
            raise InputError("hectares: must be from 0 to a million")
        cover = {name: mean or 0 for name, mean in self._cover.values().items()}
        areas = self._tally.driven_m2, self._tally.sprayed_m2
        field = FieldSummary(
            self._crop, dict(self._species), cover, self._dimensions.values(), *areas
        )
        return field.told([*request.weeds], request.hectares)

    async def _advise(self, request: Any, response: Any) -> Any:
        """The tally goes on while the language model thinks. The table is read anew each time."""
        wanted = self.settings.advice
        try:
            products = read_products(wanted.products or Path())
            work = self._thinking.submit(advisor.advise, products, self._field(request), wanted)
        except InputError as error:
            response.message = str(error)
            return response
        finished = Future(executor=self.executor)
        work.add_done_callback(finished.set_result)
        await finished
        advice = work.result()
        response.success, response.json = True, as_json(advice)
        response.message = "\n".join([advisor.as_text(advice), *advice["notes"]])
        return response

    def health(self) -> tuple[int, str, Mapping[str, object]]:
        return OK, "ready", {"frames": self._frames, "weeds": self._species.total()}
