"""Teaches the denoiser, and draws images from it."""

import torch
from diffusers.schedulers.scheduling_ddim import DDIMScheduler
from torch import Tensor
from torch.nn import functional

from weed_perception.learning.detector.diffusion import Denoiser
from weed_perception.learning.network import GREY, SPREAD

ALL_STEPS = 20


class Sampler:
    def __init__(self) -> None:
        self._scheduler = DDIMScheduler(
            timestep_spacing="trailing", clip_sample_range=(255 - GREY) / SPREAD
        )
        self._scheduler.set_timesteps(ALL_STEPS)

    def _noise_in(self, denoiser: Denoiser, noisy: Tensor, times: Tensor) -> Tensor:
        signal = self._scheduler.alphas_cumprod.to(noisy.device)[times]
        return denoiser(noisy, times, signal[:, None, None, None])

    def loss(self, denoiser: Denoiser, images: Tensor) -> Tensor:
        """Equation 17."""
        times = torch.randint(len(self._scheduler), (len(images),), device=images.device)
        noise = torch.randn_like(images)
        noisy = self._scheduler.add_noise(images, noise, times)
        return functional.mse_loss(self._noise_in(denoiser, noisy, times), noise)

    def sample(self, teacher: Denoiser, student: Denoiser, seeds: Tensor, steps: int) -> Tensor:
        """Equation 16, from noised `seeds` or, with `ALL_STEPS`, from pure noise. The student takes
        the last step, so that losses on the result reach it."""
        schedule = self._scheduler.timesteps[-steps:].to(seeds.device)
        images = torch.randn_like(seeds)
        if steps < ALL_STEPS:
            images = self._scheduler.add_noise(seeds, images, schedule[:1])
        for time in schedule:
            noise = self._noise_in(student if time == schedule[-1] else teacher, images, time[None])
            images = self._scheduler.step(noise, int(time), images, eta=1.0).prev_sample
        return images
