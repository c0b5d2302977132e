"""Losses for each example. Logits are [batch, cells, classes]; a negative label is ignored."""

import torch
import torch.nn.functional as F
from torch import Tensor


def softmax_loss(logits: Tensor, labels: Tensor, smoothing: float = 0) -> Tensor:
    labelled, log_probs = labels >= 0, logits.log_softmax(-1)
    chosen = log_probs.gather(-1, labels.clamp_min(0)[..., None])[..., 0]
    if smoothing:
        chosen = torch.lerp(chosen, log_probs.mean(-1), smoothing)
    return -(chosen * labelled).sum(-1) / labelled.sum(-1).clamp_min(1)


def stablemax_loss(logits: Tensor, labels: Tensor, smoothing: float = 0) -> Tensor:
    # The logarithm of StableMax's weight: a + 1, or 1 / (1 - a) below zero.
    sign = torch.where(logits < 0, -1, 1)
    return softmax_loss(sign * (sign * logits).log1p(), labels, smoothing)


def q_loss(q_logit: Tensor, logits: Tensor, labels: Tensor) -> Tensor:
    exact = ((logits.argmax(-1) == labels) | (labels < 0)).all(-1)
    return F.binary_cross_entropy_with_logits(q_logit, exact.to(q_logit.dtype), reduction="none")
