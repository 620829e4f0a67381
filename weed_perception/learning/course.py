"""What a segmenter is taught."""

from collections.abc import Callable
from dataclasses import dataclass, field

from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from weed_perception.learning.batches import Batch
from weed_perception.learning.fitting import Lesson, Pace, device, half_precision
from weed_perception.learning.network import Network, channels_first, normalised


@dataclass(frozen=True)
class Course:
    """`batches` is told the share of training done."""

    batches: Callable[[Generator, float], Batch]
    pace: Pace = field(default_factory=Pace)
    loss: Callable[[Tensor, Tensor, Tensor], Tensor] | None = None
    """In place of the network's own."""


class SegmenterLesson(Lesson):
    def __init__(self, net: Network, course: Course) -> None:
        super().__init__()
        self.net, self._course, self.pace = net, course, course.pace

    def forward(self, rng: Generator, done: float) -> Tensor:
        net, on = self.net, device()
        rgba, truth = (channels_first(part).to(on) for part in self._course.batches(rng, done))
        with half_precision(on):
            output = net(normalised(rgba[:, : net.channels]))
        plant, weed = (answer.float() for answer in net.answers(output))
        blocks = functional.pixel_unshuffle(truth, net.block)
        return (self._course.loss or net.loss)(plant, weed, blocks)

    def pretrained_parameters(self) -> set[nn.Parameter]:
        return self.net.pretrained_parameters()
