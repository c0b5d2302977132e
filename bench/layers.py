"""SFPRM's layers. Parameters have the names and shapes that they have in loop."""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bench.config import Sizes
from bench.geometry import retract


def project(x: Tensor, matrix: Tensor) -> Tensor:
    """In the matrix's type, which may be narrower than the state's."""
    return F.linear(x.to(matrix.dtype), matrix)


def sequence_angles(sizes: Sizes) -> Tensor:
    count = sizes.d // sizes.heads // 2
    rates = 10000 ** (-torch.arange(count, dtype=torch.float64) / count)
    return torch.arange(sizes.tokens)[:, None] * rates


def grid_angles(sizes: Sizes) -> Tensor:
    count, side = sizes.d // sizes.heads // 4, math.isqrt(sizes.cells)
    rates = 1.5 * 10 ** (-torch.arange(count, dtype=torch.float64) / count)
    cells = torch.arange(sizes.cells)[:, None]
    return F.pad(
        torch.cat([cells // side * rates, cells % side * rates], 1), (0, 0, sizes.prefix, 0)
    )


class Rotary(nn.Module):
    """Turns channels (j, j + width / 2) of each head of [batch, tokens, heads, width]."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        scheme = {"sequence_angles": sequence_angles, "grid_angles": grid_angles}[sizes.positions]
        angles = scheme(sizes)[:, None]
        self.cosine = nn.Buffer(torch.cat([angles.cos(), angles.cos()], -1), persistent=False)
        self.sine = nn.Buffer(torch.cat([-angles.sin(), angles.sin()], -1), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        swapped = x.unflatten(-1, (2, -1)).flip(-2).flatten(-2)
        return x * self.cosine + swapped * self.sine


class PuzzleEmbedding(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.prefix = sizes.prefix
        self.tokens = nn.Parameter(retract(torch.randn(sizes.vocab, sizes.d)))
        if self.prefix:
            self.table = nn.Parameter(torch.zeros(sizes.puzzles, sizes.d))

    def forward(self, tokens: Tensor, puzzle: Tensor) -> Tensor:
        cells = F.embedding(tokens, self.tokens)
        if not self.prefix:
            return cells
        own = F.embedding(puzzle, self.table)[:, None]
        return torch.cat([F.pad(own, (0, 0, 0, self.prefix - 1)), cells], 1)


class CausalConvolution(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(sizes.d, 4).uniform_(-1 / 2, 1 / 2))

    def forward(self, x: Tensor) -> Tensor:
        # Inductor fuses shifted products with their neighbours, which it cannot do with conv1d.
        padded, tokens = F.pad(x, (0, 0, 3, 0)), x.shape[1]
        taps = (self.weight[:, tap] * padded[:, tap : tap + tokens] for tap in range(3))
        return sum(taps, self.weight[:, 3] * x)


class GridConvolution(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.prefix, self.side = sizes.prefix, math.isqrt(sizes.cells)
        self.weight = nn.Parameter(torch.empty(sizes.d, 3, 3).uniform_(-1 / 3, 1 / 3))

    def forward(self, x: Tensor) -> Tensor:
        grid = x[:, self.prefix :].mT.unflatten(-1, (self.side, self.side))
        mixed = F.conv2d(grid, self.weight[:, None], padding=1, groups=x.shape[-1])
        return torch.cat([x[:, : self.prefix], mixed.flatten(2).mT], 1)


class CosineAttention(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.heads, self.width = sizes.heads, sizes.d // sizes.heads
        self.flash = True
        self.rotary = Rotary(sizes)
        self.qkv = nn.Linear(sizes.d, 3 * sizes.d, bias=False)
        self.out = nn.Linear(sizes.d, sizes.d, bias=False)
        self.scale = nn.Parameter(torch.ones(self.width))

    def forward(self, x: Tensor, qkv: Tensor, out: Tensor) -> Tensor:
        q, k, v = project(x, qkv).unflatten(-1, (3, self.heads, self.width)).unbind(2)
        q, k = ((self.scale * retract(self.rotary(part), 1e-12)).to(v.dtype) for part in (q, k))
        q, k, v = (part.transpose(1, 2) for part in (q, k, v))
        if self.flash:
            mixed = F.scaled_dot_product_attention(q, k, v, scale=math.sqrt(self.width))
        else:
            mixed = (math.sqrt(self.width) * q @ k.mT).softmax(-1) @ v
        return project(mixed.transpose(1, 2).flatten(2), out).to(x.dtype)


class SwiGlu(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.gate_up = nn.Linear(sizes.d, 2 * sizes.hidden, bias=False)
        self.down = nn.Linear(sizes.hidden, sizes.d, bias=False)

    def forward(self, x: Tensor, gate_up: Tensor, down: Tensor) -> Tensor:
        gate, up = project(x, gate_up).chunk(2, -1)
        return project(F.silu(gate) * up, down).to(x.dtype)


class NgptLayer(nn.Module):
    """Takes its matrices as an argument, so that they are masked and cast once a segment.

    Matmuls and attention run in the matrices' type, as under autocast, and the rest in the state's.
    """

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.attend = CosineAttention(sizes)
        self.mlp = SwiGlu(sizes)
        self.attend_rate = nn.Parameter(torch.full((sizes.d,), 0.5))
        self.mlp_rate = nn.Parameter(torch.full((sizes.d,), 0.5))

    def matrices(self) -> dict[str, Tensor]:
        return {
            "attend.qkv": self.attend.qkv.weight,
            "attend.out": self.attend.out.weight,
            "mlp.gate_up": self.mlp.gate_up.weight,
            "mlp.down": self.mlp.down.weight,
        }

    def forward(self, u: Tensor, matrices: Sequence[Tensor]) -> Tensor:
        qkv, out, gate_up, down = matrices
        u = retract(torch.lerp(u, retract(self.attend(u, qkv, out)), self.attend_rate))
        return retract(torch.lerp(u, retract(self.mlp(u, gate_up, down)), self.mlp_rate))


class ScaledHead(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(sizes.vocab, sizes.d) / math.sqrt(sizes.d))
        self.scale = nn.Parameter(torch.tensor(16.0))

    def forward(self, x: Tensor) -> Tensor:
        return self.scale * F.linear(x, self.weight)
