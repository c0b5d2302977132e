"""The unit sphere, along the last axis."""

import torch
import torch.nn.functional as F
from torch import Tensor

GUARD = 1e-6


def dot(a: Tensor, b: Tensor) -> Tensor:
    return (a * b).sum(-1, keepdim=True)


def norm(x: Tensor) -> Tensor:
    return torch.linalg.vector_norm(x, dim=-1, keepdim=True)


def retract(x: Tensor, epsilon: float = 1e-8) -> Tensor:
    return F.normalize(x, dim=-1, eps=epsilon)


def slerp(a: Tensor, b: Tensor, share: Tensor | float) -> Tensor:
    """Along the great circle, or along the chord where the rows are all but parallel."""
    cosine = dot(a, b)
    curved = cosine.abs() <= 1 - GUARD
    angle = torch.where(curved, cosine, 0).acos()
    sine = angle.sin()
    arc = ((1 - share) * angle).sin() / sine * a + (share * angle).sin() / sine * b
    chord = torch.lerp(a, b, share)
    chord = torch.where(norm(chord) < GUARD, a, chord)
    return torch.where(curved, arc, retract(chord, GUARD))
