"""stdlib/trm.loop in PyTorch."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn

from bench.config import Options, TrmSizes
from bench.layers import AttentionLayer, Layer, PuzzleEmbedding, RotaryAttention, SwiGlu, rms
from bench.peers.peer import Batch, Compiler, Matrices, Peer, Tensors
from bench.rotary import angles_of

type Update = Callable[[Tensor, Tensor, Matrices], Tensor]


class State(NamedTuple):
    z: Tensor
    scratchpad: Tensor
    iterations: Tensor


class PostNormLayer(AttentionLayer):
    def __init__(self, sizes: TrmSizes) -> None:
        super().__init__(sizes, RotaryAttention(sizes, angles_of(sizes)))

    def forward(self, h: Tensor, matrices: Sequence[Tensor]) -> Tensor:
        h = rms(h + self.attend(h, *matrices[:2]))
        return rms(h + self.mlp(h, *matrices[2:]))


class MixerLayer(Layer):
    def __init__(self, sizes: TrmSizes) -> None:
        super().__init__()
        self.mix = SwiGlu(sizes.tokens, sizes.mixer_hidden)
        self.mlp = SwiGlu(sizes.d, sizes.hidden)

    def matrices(self) -> Tensors:
        return {
            "mix.gate_up": self.mix.gate_up.weight,
            "mix.down": self.mix.down.weight,
            "mlp.gate_up": self.mlp.gate_up.weight,
            "mlp.down": self.mlp.down.weight,
        }

    def forward(self, h: Tensor, matrices: Sequence[Tensor]) -> Tensor:
        # Without the copies, each example would be a matmul of its own.
        h = h.mT.contiguous()
        h = rms(h + self.mix(h, *matrices[:2])).mT.contiguous()
        return rms(h + self.mlp(h, *matrices[2:]))


class Trm(Peer[State]):
    sizes: TrmSizes
    adam_atan2 = True
    iterations_per_call = 1

    def __init__(
        self, sizes: TrmSizes, options: Options, dtype: torch.dtype = torch.float32
    ) -> None:
        super().__init__(options, dtype)
        self.sizes = sizes
        self.embed = PuzzleEmbedding(sizes)
        layer = MixerLayer if sizes.mixer else PostNormLayer
        self.layers = [layer(sizes) for _ in range(sizes.layers)]
        self.f = nn.ModuleList(self.layers)
        self.head = nn.Linear(sizes.d, sizes.vocab, bias=False)
        self.q_head = nn.Linear(sizes.d, 2)
        self.high_start = nn.Buffer(torch.zeros(sizes.d))
        self.low_start = nn.Buffer(torch.zeros(sizes.d))
        self.to(dtype)

    def admit(self, batch: Batch, draws: Tensors) -> State:
        rows = (len(batch.tokens), self.sizes.tokens, 1)
        z, scratchpad = self.high_start.repeat(rows), self.low_start.repeat(rows)
        return State(z, scratchpad, z.new_zeros(len(z)))

    def constants(self, batch: Batch, draws: Tensors) -> tuple[Tensor, Matrices]:
        return math.sqrt(self.sizes.d) * self.embed(batch.tokens, batch.puzzle), self.cast()

    def iteration(self, build: Compiler) -> Callable[..., State]:
        """A graph is one pass through the layers, as in the other families."""
        return partial(self.forward, update=build(self.update))

    def update(self, z: Tensor, injection: Tensor, matrices: Matrices) -> Tensor:
        h = z + injection
        for layer, own in self.with_matrices(matrices):
            h = layer(h, own)
        return h

    def forward(self, state: State, x: Tensor, matrices: Matrices, update: Update) -> State:
        def cycle(z: Tensor, scratchpad: Tensor) -> tuple[Tensor, Tensor]:
            # Operands that all have a gradient, or all lack one, let one graph serve every update.
            taped = torch.is_grad_enabled()
            z, scratchpad = (part.detach().requires_grad_(taped) for part in (z, scratchpad))
            injection = z + x
            for _ in range(self.sizes.low_cycles):
                scratchpad = update(scratchpad, injection, matrices)
            return update(z, scratchpad, matrices), scratchpad

        z, scratchpad = state.z, state.scratchpad
        with torch.no_grad():
            for _ in range(self.sizes.high_cycles - 1):
                z, scratchpad = cycle(z, scratchpad)
        return State(*cycle(z, scratchpad), state.iterations + 1)

    def halts(self, state: State) -> Tensor:
        options, done = self.options, state.iterations
        if not self.training:
            return done >= options.cap
        greedy = torch.rand_like(done) >= options.exploration
        explored = done >= 2 + (torch.rand_like(done) * (options.cap - 1)).floor()
        return (done >= options.cap) | (self._q_logit(state) > 0) & (greedy | explored)

    def read(self, state: State) -> tuple[Tensor, Tensor]:
        return self.head(state.z[:, self.sizes.prefix :]), self._q_logit(state)

    def compared(self, state: State) -> Tensors:
        return {"z_H": state.z, "z_L": state.scratchpad}

    def _q_logit(self, state: State) -> Tensor:
        return self.q_head(state.z[:, 0])[:, 0]
