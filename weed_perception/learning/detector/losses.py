"""How wrong the detector is on each image of a batch.

`truth` is (batch, boxes, 6): corners, then the share of crop and of weed. A box with no class is
doubtful, and nothing in it counts as background. One with no area is padding.
"""

import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor
from torch.nn import functional
from torchvision.ops import generalized_box_iou_loss

from weed_perception.learning.detector.boxes import centres, iou, picked, sides
from weed_perception.learning.detector.network import Guesses, Output

_CELLS_A_PLANT = 8
_MOST_HINTS = 12


def _inside(points: Tensor, truth: Tensor) -> Tensor:
    """(batch, boxes, points). Even the smallest box holds the centre of some cell."""
    boxes = truth[:, :, None, :4]
    near = ((points - centres(boxes)).abs() < sides(boxes).clamp(min=9) / 2).all(3)
    return near & (sides(boxes)[..., 0] > 0)


def _is_known(truth: Tensor) -> Tensor:
    return truth[..., 4:].sum(2) > 0


def _undoubted(points: Tensor, truth: Tensor) -> Tensor:
    return ~(_inside(points, truth) & ~_is_known(truth)[..., None]).any(1)


def _loss(guesses: Guesses, aims: Tensor, fit: Tensor, weight: Tensor, counts: Tensor) -> Tensor:
    """Each guess is drawn to its row of `aims` by `weight`, and its score to `fit`."""
    entropy = functional.binary_cross_entropy_with_logits(
        guesses.logits, aims[..., 4:] * fit[..., None], reduction="none"
    )
    misfit = generalized_box_iou_loss(guesses.boxes, aims[..., :4])
    offset = (guesses.boxes - aims[..., :4]).abs().mean(2) / sides(aims[..., :4]).mean(2).clamp(8)
    total = entropy.sum(2) * (counts | (weight > 0)) + weight * (2 * misfit + 2 * offset)
    return total.sum(1) / weight.sum(1).mean().clamp(min=1)


def _agreement(guesses: Guesses, truth: Tensor) -> tuple[Tensor, Tensor]:
    """Overlap, and the probability given to the true class: each (batch, boxes, guesses)."""
    overlap = iou(truth[:, :, None, :4], guesses.boxes.detach()[:, None])
    return overlap, truth[..., 4:] @ guesses.logits.detach().sigmoid().transpose(1, 2)


def dense_loss(output: Output, truth: Tensor) -> Tensor:
    """Several cells learn each plant, which teaches far faster than one query a plant does."""
    overlap, probability = _agreement(output.dense, truth)
    eligible = _inside(output.cells, truth) & _is_known(truth)[..., None]
    merit = (probability.sqrt() * overlap**4 + 1e-12) * eligible
    chosen = eligible & (merit >= merit.topk(_CELLS_A_PLANT, 2).values[..., -1:])
    owner = (chosen * (1 + overlap)).argmax(1)
    best_overlap = (overlap * chosen).amax(2, keepdim=True)
    fits = chosen * merit / (merit.amax(2, keepdim=True) + 1e-20) * best_overlap
    fit = fits.gather(1, owner[:, None])[:, 0]
    return _loss(output.dense, picked(truth, owner), fit, fit, _undoubted(output.cells, truth))


def matched(guesses: Guesses, truth: Tensor) -> Tensor:
    """The row of `truth` that the Hungarian method gives each guess, or zeros."""
    overlap, probability = _agreement(guesses, truth)
    merit, aims = overlap * (1 + probability), truth.new_zeros(*guesses.boxes.shape[:2], 6)
    for image, known in enumerate(_is_known(truth)):
        rows, columns = linear_sum_assignment(merit[image, known].nan_to_num().cpu(), maximize=True)
        aims[image, columns] = truth[image, known][rows]
    return aims


def _query_loss(guesses: Guesses, aims: Tensor, counts: Tensor) -> Tensor:
    fit = iou(guesses.boxes.detach(), aims[..., :4])
    return _loss(guesses, aims, fit, _is_known(aims) * (fit > 0.05).float(), counts)


def hints_for(truth: Tensor) -> Tensor:
    """Two noised copies of some true boxes, for the decoder to put right."""
    boxes = truth[:, :_MOST_HINTS, :4].repeat(1, 2, 1)
    return boxes + sides(boxes).repeat(1, 1, 2) * (torch.rand_like(boxes) - 0.5) * 0.5


def detection_losses(output: Output, truth: Tensor) -> tuple[Tensor, Tensor]:
    """The detection loss, and the squared distance of equations 19 and 24, of each image."""
    loss, hinted = dense_loss(output, truth), truth[:, :_MOST_HINTS].repeat(1, 2, 1)
    cut, share = -hinted.shape[1], 1 / len(output.layers)
    for logits, boxes in output.layers:
        queries = Guesses(logits[:, :cut], boxes[:, :cut])
        aims = matched(queries, truth)
        counts = _undoubted(centres(queries.boxes.detach())[:, None], truth)
        loss = loss + 0.5 * share * _query_loss(queries, aims, counts)
        hints = Guesses(logits[:, cut:], boxes[:, cut:])
        loss = loss + 0.25 * share * _query_loss(hints, hinted, _is_known(hinted))
    classes = queries.logits.sigmoid() - aims[..., 4:]
    corners = (queries.boxes - aims[..., :4]) / output.cells.max()
    squares = torch.cat([classes, corners], 2).square().sum(2) * _is_known(aims)
    return loss, squares.sum(1) / _is_known(aims).sum(1).clamp(min=1)
