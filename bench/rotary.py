"""Rotary positions, from tables that are computed once."""

import math
from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bench.config import Positions, Transformer


def falling_rates(count: int, base: float) -> Tensor:
    return base ** (-torch.arange(count, dtype=torch.float64) / count)


def sequence_angles(cells: int, prefix: int, width: int) -> Tensor:
    return torch.arange(prefix + cells)[:, None] * falling_rates(width // 2, 10000)


def grid_angles(
    cells: int, prefix: int, width: int, fastest: float = 1.5, base: float = 10
) -> Tensor:
    side, cell = math.isqrt(cells), torch.arange(cells)[:, None]
    rates = fastest * falling_rates(width // 4, base)
    return F.pad(torch.cat([cell // side * rates, cell % side * rates], 1), (0, 0, prefix, 0))


def box_angles(cells: int, prefix: int, width: int) -> Tensor:
    box, cell = round(cells**0.25), torch.arange(cells, dtype=torch.float64)
    boxes = 2 * math.pi / box * torch.stack([cell // box**3, cell // box % box], 1)
    return torch.cat([grid_angles(cells, prefix, width - 4), F.pad(boxes, (0, 0, prefix, 0))], 1)


SCHEMES: dict[Positions, Callable[[int, int, int], Tensor]] = {
    "sequence_angles": sequence_angles,
    "grid_angles": grid_angles,
    "box_angles": box_angles,
    "ufm_angles": partial(grid_angles, fastest=1, base=10000),
}


def angles_of(sizes: Transformer, with_prefix: bool = True) -> Tensor:
    prefix = sizes.prefix if with_prefix else 0
    return SCHEMES[sizes.positions](sizes.cells, prefix, sizes.d // sizes.heads)


class Rotary(nn.Module):
    """Turns channels (j, j + width / 2) of each head of [batch, tokens, heads, width]."""

    def __init__(self, angles: Tensor) -> None:
        super().__init__()
        cosine, sine = angles.cos()[:, None], angles.sin()[:, None]
        self.cosine = nn.Buffer(torch.cat([cosine, cosine], -1), persistent=False)
        self.sine = nn.Buffer(torch.cat([-sine, sine], -1), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        """`x` may be the last tokens alone."""
        swapped, tokens = x.unflatten(-1, (2, -1)).flip(-2).flatten(-2), x.shape[1]
        return x * self.cosine[-tokens:] + swapped * self.sine[-tokens:]
