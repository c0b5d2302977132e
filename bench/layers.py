"""The layers that the peers share. Parameters have the names and shapes that they have in loop."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bench.config import PuzzleSizes, Transformer
from bench.rotary import Rotary


def project(x: Tensor, matrix: Tensor) -> Tensor:
    """In the matrix's type, which may be narrower than the state's."""
    return F.linear(x.to(matrix.dtype), matrix)


def rms(x: Tensor, epsilon: float = 1e-5) -> Tensor:
    return F.rms_norm(x, x.shape[-1:], eps=epsilon)


def dropout_mask(draw: Tensor, rate: float, dtype: torch.dtype) -> Tensor:
    """An element is kept if its uniform draw reaches the rate."""
    return (draw >= rate).to(dtype) / (1 - rate)


def dropout(x: Tensor, rate: float, draw: Tensor | None) -> Tensor:
    """PyTorch's own, unless there is a `draw` to compare with loop on."""
    if not rate:
        return x
    return F.dropout(x, rate) if draw is None else x * dropout_mask(draw, rate, x.dtype)


class PuzzleEmbedding(nn.Module):
    def __init__(self, sizes: PuzzleSizes) -> None:
        super().__init__()
        self.prefix = sizes.prefix
        self.tokens = nn.Parameter(torch.zeros(sizes.vocab, sizes.d))
        if self.prefix:
            self.table = nn.Parameter(torch.zeros(sizes.puzzles, sizes.d))

    def forward(self, tokens: Tensor, puzzle: Tensor) -> Tensor:
        cells = F.embedding(tokens, self.tokens)
        if not self.prefix:
            return cells
        own = F.embedding(puzzle, self.table)[:, None]
        return torch.cat([F.pad(own, (0, 0, 0, self.prefix - 1)), cells], 1)


class Convolution(nn.Module):
    """Mixes each channel over the tokens after the prefix."""

    def __init__(self, prefix: int, *shape: int) -> None:
        super().__init__()
        self.prefix = prefix
        self.weight = nn.Parameter(torch.zeros(shape))

    def mix(self, x: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, x: Tensor) -> Tensor:
        if not self.prefix:
            return self.mix(x)
        return torch.cat([x[:, : self.prefix], self.mix(x[:, self.prefix :])], 1)


class CausalConvolution(Convolution):
    def __init__(self, d: int, prefix: int) -> None:
        super().__init__(prefix, d, 4)

    def mix(self, x: Tensor) -> Tensor:
        # Inductor fuses shifted products with their neighbours, which it cannot do with conv1d.
        padded, tokens = F.pad(x, (0, 0, 3, 0)), x.shape[1]
        taps = (self.weight[:, tap] * padded[:, tap : tap + tokens] for tap in range(3))
        return sum(taps, self.weight[:, 3] * x)


class GridConvolution(Convolution):
    def __init__(self, d: int, prefix: int) -> None:
        super().__init__(prefix, d, 3, 3)

    def mix(self, x: Tensor) -> Tensor:
        side = round(x.shape[1] ** 0.5)
        grid = x.unflatten(1, (side, side)).permute(0, 3, 1, 2)  # Channels last, with no copy.
        mixed = F.conv2d(grid, self.weight[:, None], padding=1, groups=x.shape[-1])
        return mixed.permute(0, 2, 3, 1).flatten(1, 2)


class RotaryAttention(nn.Module):
    def __init__(self, sizes: Transformer, angles: Tensor) -> None:
        super().__init__()
        self.heads, self.width = sizes.heads, sizes.d // sizes.heads
        self.sharpness = 1 / math.sqrt(self.width)
        self.flash = True
        self.rotary = Rotary(angles)
        self.qkv = nn.Linear(sizes.d, 3 * sizes.d, bias=False)
        self.out = nn.Linear(sizes.d, sizes.d, bias=False)

    def place(self, part: Tensor) -> Tensor:
        return self.rotary(part)

    def forward(
        self,
        x: Tensor,
        qkv: Tensor,
        out: Tensor,
        first: int = 0,
        drop: float = 0,
        draw: Tensor | None = None,
    ) -> Tensor:
        """Answers for the tokens from `first` on. `drop` acts on the softmax's weights."""
        if first:
            d = x.shape[-1]
            kv = qkv[d:]
            if torch.compiler.is_compiling() and not self.training:
                # Inductor's matmuls lose a frozen slice's offset. Freezing makes this copy once.
                kv = torch.cat([kv[:d], kv[d:]])
            parts = (project(x[:, first:], qkv[:d]), *project(x, kv).chunk(2, -1))
        else:
            parts = project(x, qkv).chunk(3, -1)
        q, k, v = (part.unflatten(-1, (self.heads, self.width)) for part in parts)
        q, k = (self.place(part).to(v.dtype) for part in (q, k))
        q, k, v = (part.transpose(1, 2) for part in (q, k, v))
        if self.flash and draw is None:
            mixed = F.scaled_dot_product_attention(q, k, v, dropout_p=drop, scale=self.sharpness)
        else:
            mixed = dropout((self.sharpness * q @ k.mT).softmax(-1), drop, draw) @ v
        return project(mixed.transpose(1, 2).flatten(2), out).to(x.dtype)


class SwiGlu(nn.Module):
    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.gate_up = nn.Linear(width, 2 * hidden, bias=False)
        self.down = nn.Linear(hidden, width, bias=False)

    def forward(
        self, x: Tensor, gate_up: Tensor, down: Tensor, drop: float = 0, draw: Tensor | None = None
    ) -> Tensor:
        gate, up = project(x, gate_up).chunk(2, -1)
        return project(dropout(F.silu(gate) * up, drop, draw), down).to(x.dtype)


class Layer(nn.Module):
    """Takes its four matrices as an argument, so that they are masked and cast once a segment.

    Matmuls and attention run in the matrices' type, as under autocast, and the rest in the state's.
    """

    def matrices(self) -> dict[str, Tensor]:
        raise NotImplementedError


class AttentionLayer(Layer):
    def __init__(self, sizes: Transformer, attend: RotaryAttention) -> None:
        super().__init__()
        self.attend = attend
        self.mlp = SwiGlu(sizes.d, sizes.hidden)

    def matrices(self) -> dict[str, Tensor]:
        return {
            "attend.qkv": self.attend.qkv.weight,
            "attend.out": self.attend.out.weight,
            "mlp.gate_up": self.mlp.gate_up.weight,
            "mlp.down": self.mlp.down.weight,
        }
