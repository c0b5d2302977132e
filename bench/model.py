"""SFPRM in PyTorch. Nothing here breaks a graph or waits for the host."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor, nn

from bench.config import Options, Sizes
from bench.geometry import dot, retract, slerp
from bench.layers import CausalConvolution, GridConvolution, NgptLayer, PuzzleEmbedding, ScaledHead


class State(NamedTuple):
    """One row for each example. All but `z` and `best_z` are [batch]."""

    z: Tensor
    residual: Tensor
    step_size: Tensor
    patience_left: Tensor
    best_residual: Tensor
    best_z: Tensor | None = None


class Sfprm(nn.Module):
    """Expects its parameters from `load_state_dict`: its own are not the published initial ones."""

    def __init__(self, sizes: Sizes, options: Options, dtype: torch.dtype = torch.float32) -> None:
        super().__init__()
        self.sizes, self.options = sizes, options
        self.embed = PuzzleEmbedding(sizes)
        convolution = {"causal": CausalConvolution, "grid": GridConvolution}.get(sizes.convolution)
        self.conv = convolution(sizes) if convolution else None
        self.layers = [NgptLayer(sizes) for _ in range(sizes.layers)]
        self.f = nn.ModuleList(self.layers)
        self.head = ScaledHead(sizes)
        self.q_head = nn.Linear(sizes.d, 2)
        if sizes.learn_lambda:
            self.lambda_logit = nn.Parameter(torch.tensor(math.log(0.1 / 0.9)))
        self.matmul_dtype = dtype
        self.to(dtype)

    def matrices(self) -> dict[str, Tensor]:
        """The four matrices of each layer in turn, by the path of their module."""
        return {
            f"f.{index}.{path}": matrix
            for index, layer in enumerate(self.layers)
            for path, matrix in layer.matrices().items()
        }

    def cast(self, matrices: Iterable[Tensor]) -> list[Tensor]:
        return [matrix.to(self.matmul_dtype) for matrix in matrices]

    def anchor(self, tokens: Tensor, puzzle: Tensor) -> Tensor:
        # Twice, as published: it sets the gradient of a zero row.
        return retract(retract(self.embed(tokens, puzzle)))

    def start(self, z: Tensor) -> State:
        def filled(value: float) -> Tensor:
            return z.new_full(z.shape[:1], value)

        best_z = z.clone() if self.sizes.read_best and not self.training else None
        patience = filled(self.options.patience)
        return State(z, filled(math.inf), filled(1), patience, filled(math.inf), best_z)

    def forward(
        self,
        state: State,
        anchor: Tensor,
        matrices: list[Tensor] | None = None,
        state_mask: Tensor | None = None,
    ) -> State:
        """One iteration. `matrices` stand in for the model's own, once masked or cast."""
        matrices = matrices or list(self.matrices().values())
        strength = self.lambda_logit.sigmoid() if self.sizes.learn_lambda else self.options.lambda_
        u = slerp(state.z, anchor, strength)
        if self.conv is not None:
            u = retract(self.conv(u))
        for index, layer in enumerate(self.layers):
            u = layer(u, matrices[4 * index : 4 * index + 4])
        proposal = retract(u if state_mask is None else u * state_mask)
        residual = (1 - dot(state.z.detach(), proposal.detach())).amax((1, 2))
        state = self._control(state, residual)
        # PyTorch 2.11 cannot compile `_replace` here.
        return State(slerp(state.z, proposal, state.step_size[:, None, None]), *state[1:])

    def _control(self, state: State, residual: Tensor) -> State:
        options = self.options
        decay = options.train_decay if self.training else options.solve_decay
        improved = residual < state.best_residual
        left = torch.where(improved, options.patience, state.patience_left - 1)
        spent = (left <= 0) & (residual >= options.tolerance)
        best_z = state.best_z
        return State(
            state.z,
            residual,
            torch.where(spent, decay * state.step_size, state.step_size),
            torch.where(spent, options.patience, left),
            torch.where(improved, residual, state.best_residual),
            None if best_z is None else torch.where(improved[:, None, None], state.z, best_z),
        )

    def halts(self, state: State) -> Tensor:
        return (state.residual < self.options.tolerance) | (state.step_size < self.options.min_step)

    def read(self, state: State) -> tuple[Tensor, Tensor]:
        """The logits of the cells, and the Q logit."""
        z = state.z if state.best_z is None else state.best_z
        return self.head(z[:, self.sizes.prefix :]), self.q_head(z[:, 0].detach())[:, 0]
