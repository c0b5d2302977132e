"""stdlib/fprm.loop in PyTorch."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from bench.config import FprmSizes, Options
from bench.layers import (
    AttentionLayer,
    CausalConvolution,
    GridConvolution,
    PuzzleEmbedding,
    RotaryAttention,
    rms,
)
from bench.peers.fixed_point import FixedPoint, State, moved
from bench.peers.peer import Batch, Matrices, Tensors
from bench.rotary import angles_of

START_DEVIATION = 6
TRUNCATED_DEVIATION = 0.8796256610342398
"""Of a standard normal that is cut at two deviations."""


class ScaledLayer(AttentionLayer):
    def forward(self, u: Tensor, matrices: Sequence[Tensor], keep: Tensor, add: Tensor) -> Tensor:
        qkv, out, gate_up, down = matrices
        u = torch.addcmul(keep * u, add, self.attend(rms(u), qkv, out))
        return torch.addcmul(keep * u, add, self.mlp(rms(u), gate_up, down))


class Fprm(FixedPoint):
    sizes: FprmSizes

    def __init__(
        self, sizes: FprmSizes, options: Options, dtype: torch.dtype = torch.float32
    ) -> None:
        super().__init__(options, dtype)
        self.sizes = sizes
        self.embed = PuzzleEmbedding(sizes)
        convolution = GridConvolution if sizes.convolution == "grid" else CausalConvolution
        self.conv = convolution(sizes.d, sizes.prefix)
        angles = angles_of(sizes)
        self.layers = [
            ScaledLayer(sizes, RotaryAttention(sizes, angles)) for _ in range(sizes.layers)
        ]
        self.f = nn.ModuleList(self.layers)
        self.head = nn.Linear(sizes.d, sizes.vocab, bias=False)
        self.q_head = nn.Linear(sizes.d, 2)
        self.alpha1_logit = nn.Parameter(torch.zeros(sizes.d))
        self.alpha2_logit = nn.Parameter(torch.zeros(sizes.d))
        self.to(dtype)

    def draws(self, count: int, device: str = "cpu") -> Tensors:
        return {"z": torch.rand(count, self.sizes.tokens, self.sizes.d, device=device)}

    def admit(self, batch: Batch, draws: Tensors) -> State:
        z = (draws["z"].to(self.dtype) - 0.5).mul_(2 * math.erf(math.sqrt(2))).erfinv_()
        return self.start(z.mul_(math.sqrt(2) * START_DEVIATION / TRUNCATED_DEVIATION))

    def constants(
        self, batch: Batch, draws: Tensors
    ) -> tuple[Tensor, Matrices, Tensor, Tensor, Tensor]:
        alpha1, alpha2 = self.alpha1_logit.sigmoid(), self.alpha2_logit.sigmoid()
        kept = alpha1 ** (2 * self.sizes.layers)
        beta2 = 1 - alpha2 * kept
        beta1 = beta2 * (1 - alpha1) / (1 - kept + 1e-5)
        injection = math.sqrt(self.sizes.d) * beta2 * self.embed(batch.tokens, batch.puzzle)
        return injection, self.cast(), alpha1, alpha2, beta1

    def forward(
        self,
        state: State,
        injection: Tensor,
        matrices: Matrices,
        alpha1: Tensor,
        alpha2: Tensor,
        beta1: Tensor,
    ) -> State:
        u = torch.addcmul(injection, alpha2, self.conv(state.z))
        for layer, own in self.with_matrices(matrices):
            u = layer(u, own, alpha1, beta1)
        proposal = rms(u) if self.sizes.output_norm else u
        old, new = state.z.detach(), proposal.detach()
        residual = ((old - new).abs().amax(-1) / (new.abs().amax(-1) + 1e-8)).amax(-1)
        z = torch.lerp(state.z, proposal, state.step_size[:, None, None])
        return moved(self.control(state, residual), z)

    def read(self, state: State) -> tuple[Tensor, Tensor]:
        return self.head(state.z[:, self.sizes.prefix :]), self.q_head(state.z[:, 0])[:, 0]
