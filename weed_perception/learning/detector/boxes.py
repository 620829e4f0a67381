"""Boxes as tensors whose last axis is x0, y0, x1, y1 in pixels."""

import torch
from torch import Tensor

_SAME_PLANT_IOU = 0.55


def centres(boxes: Tensor) -> Tensor:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def sides(boxes: Tensor) -> Tensor:
    return boxes[..., 2:] - boxes[..., :2]


def iou(a: Tensor, b: Tensor) -> Tensor:
    """Element by element. torchvision's takes no batches in the releases that we allow."""
    (ax0, ay0, ax1, ay1), (bx0, by0, bx1, by1) = (
        [edge.contiguous() for edge in boxes.unbind(-1)] for boxes in (a, b)
    )
    width = (torch.minimum(ax1, bx1) - torch.maximum(ax0, bx0)).relu()
    both = width * (torch.minimum(ay1, by1) - torch.maximum(ay0, by0)).relu()
    return both / ((ax1 - ax0) * (ay1 - ay0) + 1e-3 + (bx1 - bx0) * (by1 - by0) - both)


def picked(values: Tensor, index: Tensor) -> Tensor:
    """Rows `index` (batch, k) of `values` (batch, n, channels)."""
    return values.gather(1, index[..., None].expand(-1, -1, values.shape[2]))


def overlaps(boxes: Tensor) -> Tensor:
    return iou(boxes[:, :, None], boxes[:, None])


def unbeaten(near: Tensor, scores: Tensor) -> Tensor:
    """1 for each box that has no better one `near` it, and 0 for the others."""
    return 1 - (near & (scores[:, :, None] < scores[:, None])).float().amax(2)


def merged(scores: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor]:
    """The boxes of one plant vote on its edges, and all but the best get probabilities of 0."""
    top, near = scores.amax(2), overlaps(boxes) > _SAME_PLANT_IOU
    votes = near.float() * top[:, None]
    return scores * unbeaten(near, top)[..., None], votes @ boxes / (
        votes.sum(2, keepdim=True) + 1e-9
    )


def best(scores: Tensor, count: int) -> Tensor:
    """Unlike `topk`, this takes fewer than `count` too."""
    return scores.argsort(1, descending=True)[:, :count]
