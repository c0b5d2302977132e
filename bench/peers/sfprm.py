"""stdlib/sfprm.loop in PyTorch."""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bench.config import Options, Sizes
from bench.geometry import dot, retract, slerp
from bench.layers import (
    AttentionLayer,
    CausalConvolution,
    Convolution,
    GridConvolution,
    PuzzleEmbedding,
    RotaryAttention,
    dropout_mask,
)
from bench.peers.fixed_point import FixedPoint, State, moved
from bench.peers.peer import Batch, Matrices, Tensors
from bench.rotary import angles_of


class CosineAttention(RotaryAttention):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__(sizes, angles_of(sizes))
        self.sharpness = math.sqrt(self.width)
        self.scale = nn.Parameter(torch.zeros(self.width))

    def place(self, part: Tensor) -> Tensor:
        return self.scale * retract(self.rotary(part), 1e-12)


class NgptLayer(AttentionLayer):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__(sizes, CosineAttention(sizes))
        self.attend_rate = nn.Parameter(torch.zeros(sizes.d))
        self.mlp_rate = nn.Parameter(torch.zeros(sizes.d))

    def forward(self, u: Tensor, matrices: Sequence[Tensor]) -> Tensor:
        qkv, out, gate_up, down = matrices
        u = retract(torch.lerp(u, retract(self.attend(u, qkv, out)), self.attend_rate))
        return retract(torch.lerp(u, retract(self.mlp(u, gate_up, down)), self.mlp_rate))


class ScaledHead(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(sizes.vocab, sizes.d))
        self.scale = nn.Parameter(torch.zeros(()))

    def forward(self, x: Tensor) -> Tensor:
        return self.scale * F.linear(x, self.weight)


class Sfprm(FixedPoint):
    sizes: Sizes
    unit_rows = True

    def __init__(self, sizes: Sizes, options: Options, dtype: torch.dtype = torch.float32) -> None:
        super().__init__(options, dtype)
        self.sizes, self.read_best = sizes, sizes.read_best
        self.embed = PuzzleEmbedding(sizes)
        self.conv: Convolution | None = {
            "causal": CausalConvolution(sizes.d, prefix=0),
            "grid": GridConvolution(sizes.d, sizes.prefix),
        }.get(sizes.convolution)
        self.layers = [NgptLayer(sizes) for _ in range(sizes.layers)]
        self.f = nn.ModuleList(self.layers)
        self.head = ScaledHead(sizes)
        self.q_head = nn.Linear(sizes.d, 2)
        if sizes.learn_lambda:
            self.lambda_logit = nn.Parameter(torch.zeros(()))
        self.to(dtype)

    def draws(self, count: int, device: str = "cpu") -> Tensors:
        sizes = self.sizes
        draws = {"z": torch.randn(count, sizes.tokens, sizes.d, device=device)}
        if self.training and sizes.state_dropout:
            draws["p"] = torch.rand_like(draws["z"])
        if self.training and sizes.weight_dropout:
            for path, matrix in self.matrices().items():
                draws[f"{path}.kept"] = torch.rand(matrix.shape, device=device)
        return draws

    def admit(self, batch: Batch, draws: Tensors) -> State:
        return self.start(retract(draws["z"].to(self.dtype)))

    def anchor(self, tokens: Tensor, puzzle: Tensor) -> Tensor:
        # Twice, as published: it sets the gradient of a zero row.
        return retract(retract(self.embed(tokens, puzzle)))

    def constants(self, batch: Batch, draws: Tensors) -> tuple[Tensor, Matrices, Tensor | None]:
        sizes, masked, state_mask = self.sizes, None, None
        if self.training and sizes.weight_dropout:
            masked = [
                matrix * dropout_mask(draws[f"{path}.kept"], sizes.weight_dropout, self.dtype)
                for path, matrix in self.matrices().items()
            ]
        if self.training and sizes.state_dropout:
            state_mask = dropout_mask(draws["p"], sizes.state_dropout, self.dtype)
        return self.anchor(batch.tokens, batch.puzzle), self.cast(masked), state_mask

    def forward(
        self,
        state: State,
        anchor: Tensor,
        matrices: Matrices = None,
        state_mask: Tensor | None = None,
    ) -> State:
        strength = self.lambda_logit.sigmoid() if self.sizes.learn_lambda else self.options.lambda_
        u = slerp(state.z, anchor, strength)
        if self.conv is not None:
            u = retract(self.conv(u))
        for layer, own in self.with_matrices(matrices):
            u = layer(u, own)
        proposal = retract(u if state_mask is None else u * state_mask)
        residual = (1 - dot(state.z.detach(), proposal.detach())).amax((1, 2))
        state = self.control(state, residual)
        return moved(state, slerp(state.z, proposal, state.step_size[:, None, None]))

    def read(self, state: State) -> tuple[Tensor, Tensor]:
        z = state.z if state.best_z is None else state.best_z
        return self.head(z[:, self.sizes.prefix :]), self.q_head(z[:, 0].detach())[:, 0]
