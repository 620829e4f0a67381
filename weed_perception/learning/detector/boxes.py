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


def distinct(boxes: Tensor, scores: Tensor) -> Tensor:
    """1 for each box that no better one overlaps much, and 0 for the others."""
    beaten = (scores[:, :, None] < scores[:, None]).float()
    return ((iou(boxes[:, :, None], boxes[:, None]) * beaten).amax(2) < _SAME_PLANT_IOU).float()


def best(scores: Tensor, count: int) -> Tensor:
    """Unlike `topk`, this takes fewer than `count` too."""
    return scores.argsort(1, descending=True)[:, :count]
