"""stdlib/ufm.loop in PyTorch, in its published form: untimed, with uniform steps in inference."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bench.config import Options, UfmSizes
from bench.geometry import retract
from bench.layers import AttentionLayer, RotaryAttention, dropout, project, rms
from bench.peers.peer import Batch, Matrices, Peer, Tensors
from bench.rotary import angles_of

EPSILON = 1e-6
LEAST_TIME_LEFT = 1e-7

type Modulation = list[Tensor]
"""A shift, a gain and, in a block, a gate: for each branch in turn."""


class State(NamedTuple):
    z: Tensor
    iterations: Tensor
    times: Tensor
    """Of all the flow's steps, and of its end."""


def modulation_of(projection: nn.Linear, time: Tensor) -> Modulation:
    parts = projection(time).split(len(time))
    return [part + 1 if index % 3 == 1 else part for index, part in enumerate(parts)]


def modulate(h: Tensor, modulation: Modulation) -> Tensor:
    return torch.addcmul(modulation[0], rms(h, EPSILON), modulation[1])


class DitBlock(AttentionLayer):
    def __init__(self, sizes: UfmSizes, angles: Tensor) -> None:
        super().__init__(sizes, RotaryAttention(sizes, angles))
        self.drop = sizes.drop
        self.modulation = nn.Linear(sizes.d, 6 * sizes.d)

    def forward(
        self,
        h: Tensor,
        matrices: Sequence[Tensor],
        modulation: Modulation,
        draws: Sequence[Any],
        first: int,
    ) -> Tensor:
        """Gives the rows from `first` on."""
        qkv, out, gate_up, down = matrices
        drop = self.drop if self.training else 0
        if draws[0] is not None:  # loop draws for attention by head, key and query.
            draws = [draw[..., first:, :] for draw in (draws[0].mT, *draws[1:])]
        answer = self.attend(modulate(h, modulation[:2]), qkv, out, first, drop, draws[0])
        h = torch.addcmul(h[:, first:], modulation[2], dropout(answer, drop, draws[1]))
        answer = self.mlp(modulate(h, modulation[3:5]), gate_up, down, drop, draws[2])
        return torch.addcmul(h, modulation[5], dropout(answer, drop, draws[3]))


class TimeEmbedding(nn.Module):
    def __init__(self, sizes: UfmSizes) -> None:
        super().__init__()
        self.maps = nn.ModuleList(nn.Linear(n, sizes.d) for n in (sizes.time_features, sizes.d))
        cosines = torch.ones(sizes.time_features // 2)
        self.at_zero = nn.Buffer(torch.cat([cosines, 0 * cosines]), persistent=False)

    def forward(self) -> Tensor:
        time: Tensor = self.at_zero
        for affine in self.maps:
            time = F.silu(affine(time))
        return time


class Dit(nn.Module):
    def __init__(self, sizes: UfmSizes, blocks: Sequence[DitBlock]) -> None:
        super().__init__()
        self.time = TimeEmbedding(sizes)
        self.blocks = nn.ModuleList(blocks)
        self.modulation = nn.Linear(sizes.d, 2 * sizes.d)


class Ufm(Peer[State]):
    sizes: UfmSizes
    layers: Sequence[DitBlock]
    layers_path = "dit.blocks"

    def __init__(
        self, sizes: UfmSizes, options: Options, dtype: torch.dtype = torch.float32
    ) -> None:
        super().__init__(options, dtype)
        self.sizes, self.radius = sizes, math.sqrt(sizes.d)
        self.embed = nn.ParameterDict({"table": torch.zeros(sizes.vocab, sizes.d)})
        if sizes.prefix:
            self.memory = nn.Parameter(torch.zeros(sizes.prefix, sizes.d))
        angles = torch.cat([angles_of(sizes), angles_of(sizes, with_prefix=False)])
        self.layers = [DitBlock(sizes, angles) for _ in range(sizes.layers)]
        self.dit = Dit(sizes, self.layers)
        self.out = nn.Linear(sizes.d, sizes.d, bias=False)
        self.head = nn.Linear(sizes.d, sizes.vocab, bias=False)
        self.dropout_names = [f"goal.{i}" if i else "goal" for i in range(4 * sizes.layers)]
        self.to(dtype)

    def draws(self, count: int, device: str = "cpu") -> Tensors:
        draws = {"noise": torch.randn(count, self.sizes.cells, self.sizes.d, device=device)}
        if self.training:
            draws["t0"] = torch.rand(count, device=device)
            draws["grid"] = torch.rand(count, self.sizes.train_steps - 1, device=device)
        return draws

    def compared_draws(self) -> Tensors:
        sizes, rows = self.sizes, self.sizes.tokens + self.sizes.cells
        if not (self.training and sizes.drop):
            return {}
        shapes = [(sizes.heads, rows, rows), (rows, sizes.d), (rows, sizes.hidden), (rows, sizes.d)]
        return {name: torch.rand(shapes[i % 4]) for i, name in enumerate(self.dropout_names)}

    def admit(self, batch: Batch, draws: Tensors) -> State:
        """Training starts as it does early in a run, before its start is annealed."""
        z = self.options.sigma * draws["noise"].to(self.dtype)
        if self.training:
            start = self.options.t0_first * draws["t0"].to(self.dtype)[:, None]
            inner = start + draws["grid"].sort().values * (1 - start)
            times = torch.cat(
                [start, inner.clamp_max(1 - LEAST_TIME_LEFT), torch.ones_like(start)], 1
            )
            z = torch.lerp(z, self._embedded(batch.labels.clamp_min(0)), start[..., None])
        else:
            steps = self.options.flow_steps
            times = torch.linspace(0, 1, steps + 1, dtype=z.dtype, device=z.device)
            times = times.expand(len(z), -1)
        return State(z, torch.zeros_like(batch.puzzle), times)

    def constants(
        self, batch: Batch, draws: Tensors
    ) -> tuple[Tensor, Matrices, Tensor | None, list[Modulation], list[Tensor | None]]:
        prompt = self._embedded(batch.tokens)
        if self.sizes.prefix:
            prompt = torch.cat([self.memory.expand(len(prompt), -1, -1), prompt], 1)
        time, projections = self.dit.time(), [block.modulation for block in self.layers]
        modulations = [modulation_of(own, time) for own in (*projections, self.dit.modulation)]
        matrices = self.cast()
        out = None if matrices is None else self.out.weight.to(self.matmul_dtype)
        return prompt, matrices, out, modulations, [draws.get(n) for n in self.dropout_names]

    def forward(
        self,
        state: State,
        prompt: Tensor,
        matrices: Matrices,
        out: Tensor | None,
        modulations: list[Modulation],
        draws: list[Tensor | None],
    ) -> State:
        z, done, times = state
        h = torch.cat([prompt, z], 1)
        for i, (block, own) in enumerate(self.with_matrices(matrices)):
            first = self.sizes.tokens if i == self.sizes.layers - 1 else 0
            h = block(h, own, modulations[i], draws[4 * i : 4 * i + 4], first)
        goal = project(modulate(h, modulations[-1]), self.out.weight if out is None else out)

        now, then = (times.gather(1, done[:, None] + ahead)[..., None] for ahead in (0, 1))
        share = (then - now) / (1 - now).clamp_min(LEAST_TIME_LEFT)
        base = torch.where(done[:, None, None] > 0, self.radius * retract(z), z)
        return State(torch.lerp(base, goal.to(z.dtype), share), done + 1, times)

    def halts(self, state: State) -> Tensor:
        return state.iterations >= state.times.shape[1] - 1

    def read(self, state: State) -> tuple[Tensor, None]:
        return self.head(rms(state.z, EPSILON)), None

    def compared(self, state: State) -> Tensors:
        return {"z": state.z}

    def _embedded(self, tokens: Tensor) -> Tensor:
        return F.embedding(tokens, self.radius * self.embed["table"])
