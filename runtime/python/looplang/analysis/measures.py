"""Measurements on states, whose last axis is a row, and on scores."""

import math

import torch
from torch import Tensor
from torch.nn.functional import normalize


def degrees(a: Tensor, b: Tensor) -> Tensor:
    """The angle between rows; NaN if either is zero. Unlike acos, it is accurate near 0 and 180."""
    a, b = normalize(a, dim=-1, eps=0), normalize(b, dim=-1, eps=0)
    return torch.rad2deg(2 * torch.atan2((a - b).norm(dim=-1), (a + b).norm(dim=-1)))


def per_example(values: Tensor) -> Tensor:
    return values.reshape(len(values), -1)


def length(states: Tensor) -> Tensor:
    """Of each example's state, taken as one vector."""
    return per_example(states).double().norm(dim=-1).float()


def row_norm(states: Tensor) -> Tensor:
    """The root mean square of each example's rows' lengths."""
    return length(states) / math.sqrt(math.prod(states.shape[1:-1]))


def auc(scores: Tensor, positive: Tensor) -> float:
    """The chance that a positive scores above a negative, with a tie as half. NaN scores do not
    count, and with no positive or no negative it is NaN."""
    known = ~scores.isnan()
    above, below = scores[known & positive], scores[known & ~positive].sort().values
    beaten = torch.searchsorted(below, above) + torch.searchsorted(below, above, right=True)
    return (beaten.double().mean() / (2 * len(below))).item()
