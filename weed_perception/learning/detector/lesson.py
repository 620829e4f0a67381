"""One step of the detector's training: the semi-diffusion loss and the generation loop."""

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from weed_perception.classes import Array
from weed_perception.learning.detector.diffusion import Discriminator, halved
from weed_perception.learning.detector.encoder import STRIDES
from weed_perception.learning.detector.losses import detection_losses, hints_for
from weed_perception.learning.detector.network import DetectorNet
from weed_perception.learning.detector.sampling import ALL_STEPS, Sampler
from weed_perception.learning.detector.scenes import Scene, drawing, tile
from weed_perception.learning.detector.sizes import RECIPES
from weed_perception.learning.detector.teacher import MOST_LABELS, Teacher
from weed_perception.learning.fitting import Lesson, Pace, device
from weed_perception.learning.network import GREY, SPREAD, channels_first, normalised
from weed_perception.vision.network_input import network_inputs

LAMBDA_U, LAMBDA_CYCLE = 1.0, 0.1
_LISTENS_FROM, _HARSH_UNTIL = 0.3, 0.85  # shares of training
_FEEDBACK = 0.01  # how strongly the denoiser feels the losses on its images, beside equation 17


def _as_input(images: list[Array]) -> Tensor:
    rgba = np.array([cv2.cvtColor(rgb, cv2.COLOR_RGB2RGBA) for rgb in images])
    return normalised(channels_first(rgba).to(device()))


def _with_gradient(images: Tensor, factor: float) -> Tensor:
    return images.detach() + factor * (images - images.detach())


class DetectorLesson(Lesson):
    """The teacher works from the first step, so that every step takes as long as the first ones."""

    pace = Pace(3e-3, 1.3e-3, weight_decay=0.05, warm_up_steps=30, longest_gradient=5.0)

    def __init__(
        self, net: DetectorNet, labelled: list[Scene], unlabelled: list[Array], recipe: str
    ) -> None:
        super().__init__()
        self.net, self._labelled, self._side = net, labelled, net.size.least_side
        level = RECIPES.index(recipe)
        self._unlabelled, self._generates = unlabelled * (level >= 1), level >= 2
        self.teacher = Teacher(net) if self._unlabelled or self._generates else None
        self.pseudo_labels = nn.Buffer(torch.zeros(len(self._unlabelled), MOST_LABELS, 6))
        self.discriminator = Discriminator(net.size.generator_channels)
        self._sampler = Sampler()

    def pretrained_parameters(self) -> set[nn.Parameter]:
        return set(self.net.encoder.backbone.parameters())

    def _relabel_one(self, teacher: Teacher) -> None:
        index = int(teacher.steps) % len(self._unlabelled)
        rgb = self._unlabelled[index]
        image = channels_first(network_inputs(rgb, STRIDES[-1])["image"]).to(device())
        [rows] = teacher.label(normalised(image))
        self.pseudo_labels[index].zero_()[: len(rows)] = rows

    def pseudo_labelled(self) -> list[Scene]:
        """The unlabelled photographs in which the teacher is sure of some plant."""
        pairs = zip(self._unlabelled, self.pseudo_labels.cpu().numpy(), strict=True)
        return [Scene(rgb, rows[rows[:, :4].any(1)]) for rgb, rows in pairs if rows[:, 4:].any()]

    def _generate(self, teacher: Teacher, real: Tensor, count: int) -> tuple[Tensor, Tensor]:
        """Generated tiles, and the generative and discriminative losses."""
        real, denoiser = halved(real), self.net.denoiser
        steps = self.net.size.sampling_steps
        drawn = self._sampler.sample(teacher.net.denoiser, denoiser, real[-count:], steps)
        # With its gradient reversed, the denoiser climbs the loss that the discriminator descends.
        contest = self.discriminator.loss(real[:count], _with_gradient(drawn, -_FEEDBACK))
        enlarged = functional.interpolate(drawn, scale_factor=2.0, mode="bilinear")
        rgba = functional.pad(enlarged, (0,) * 5 + (1,), value=(255 - GREY) / SPREAD)
        loss = self._sampler.loss(denoiser, real[::2]) + 0.1 * contest
        return _with_gradient(rgba, _FEEDBACK), loss

    def forward(self, rng: Generator, done: float) -> Tensor:
        torch.manual_seed(rng.integers(2**32))
        teacher, batch, listens = self.teacher, self.net.size.batch, done >= _LISTENS_FROM
        if teacher:
            teacher.follow(self.net)
            if self._unlabelled:
                self._relabel_one(teacher)
        generated = batch // 8 * self._generates
        pseudo = self.pseudo_labelled() if listens else []
        labelled = batch // 2 if pseudo else batch - generated * listens
        draws = [drawing(self._labelled, rng)] * labelled
        if pseudo:
            draws += [drawing(pseudo, rng)] * (batch - labelled - generated)
        tiles = [tile(draw, self._side, rng, done < _HARSH_UNTIL) for draw in draws]
        images = _as_input([scene.rgb for scene in tiles])
        truths = [torch.from_numpy(scene.truth).to(images) for scene in tiles]
        loss = images.new_zeros(())
        if teacher and generated:
            drawn, loss = self._generate(teacher, images, generated)
            labels = teacher.label(drawn)
            if listens:
                images = torch.cat([images, drawn])
                truths += [rows[rows[:, :4].any(1)] for rows in labels]
        truth = pad_sequence([*truths, images.new_zeros(1, 6)], batch_first=True)[:-1]
        detection, distance = detection_losses(self.net(images, hints_for(truth)), truth)
        # Equation 25. Only boxes that reached τ are labels, which is equation 24's indicator.
        supervised, unsupervised = detection[:labelled], (detection + 0.1 * distance)[labelled:]
        semi_diffusion = (supervised.sum() + LAMBDA_U * unsupervised.sum()) / batch
        return loss + semi_diffusion + LAMBDA_CYCLE * distance[len(tiles) :].sum() / batch

    @torch.no_grad()
    def sheet(self, rng: Generator) -> Array | None:
        """Rows of real tiles, of the images that training makes of them, and of ones from noise."""
        if not (self.teacher and self._generates):
            return None
        tiles = [tile(drawing(self._labelled, rng), self._side, rng, False) for _ in range(8)]
        real, denoiser = halved(_as_input([s.rgb for s in tiles])).cpu(), self.teacher.net.denoiser
        depths = self.net.size.sampling_steps, ALL_STEPS
        rows = [real, *(self._sampler.sample(denoiser, denoiser, real, n) for n in depths)]
        sheet = torch.cat([torch.cat(list(row), 2) for row in rows], 1).permute(1, 2, 0)
        return np.ascontiguousarray((sheet * SPREAD + GREY).clamp(0, 255).byte().numpy())
