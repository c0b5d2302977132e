"""An optimiser step: clipping, Adam, Muon and sign descent, then unit rows and the EMA."""

import math
from collections import defaultdict

import torch
from torch import Tensor

from bench.geometry import retract
from bench.layers import PuzzleEmbedding
from bench.peers.peer import Peer, compiler

MOMENTUM = 0.95
BETAS = (0.9, 0.95)
GAINS = ("_rate", "scale", "_logit")
"""How the names of the parameters that do not decay end."""


def newton_schulz_runs(rows: int, columns: int) -> list[int]:
    """The five steps, in runs that each touch the long side only at their start and end."""
    return [3, 2] if max(rows, columns) >= 2 * min(rows, columns) else [1] * 5


def orthogonalize(x: Tensor) -> Tensor:
    """Five Newton-Schulz steps on each matrix of a stack."""
    tall = x.shape[1] > x.shape[2]
    x = x.mT if tall else x
    x = x / (torch.linalg.matrix_norm(x, keepdim=True) + 1e-7)
    identity = torch.eye(x.shape[1], dtype=x.dtype, device=x.device)
    for steps in newton_schulz_runs(*x.shape[1:]):
        gram, factor = x @ x.mT, identity
        for step in range(steps):
            rest = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
            polynomial = rest + 3.4445 * identity
            factor = polynomial @ factor if step else polynomial
            if step + 1 < steps:
                gram = polynomial @ gram @ polynomial
        x = factor @ x
    return x.mT if tall else x


def muon_flops(model: Peer) -> int:
    shapes = [m.shape for m in model.matrices().values()] if model.options.muon_lr else []
    return sum(
        2 * min(shape) ** 2 * (2 * max(shape) + (4 * steps - 3) * min(shape))
        for shape in shapes
        for steps in newton_schulz_runs(*shape)
    )


def gradients(parameters: list[Tensor]) -> list[Tensor]:
    return [parameter.grad for parameter in parameters if parameter.grad is not None]


class AdamAtan2:
    """As TRM has it: the angle is of the biased mean, and takes the correction itself."""

    def __init__(self, parameters: list[Tensor], decay: float) -> None:
        self.parameters, self.decay = parameters, decay
        self.moments = [(torch.zeros_like(p), torch.zeros_like(p)) for p in parameters]
        self.steps = parameters[0].new_zeros(())

    def step(self, rate: Tensor) -> None:
        self.steps += 1
        mean_bias, square_bias = (1 - beta**self.steps for beta in BETAS)
        kept, size = 1 - rate * self.decay, rate / mean_bias
        for parameter, gradient, (mean, square) in zip(
            self.parameters, gradients(self.parameters), self.moments, strict=True
        ):
            mean.lerp_(gradient, 1 - BETAS[0])
            square.lerp_(gradient.square(), 1 - BETAS[1])
            parameter.mul_(kept).sub_(size * mean.atan2((square / square_bias).sqrt()))


class Optimizer:
    def __init__(self, model: Peer, compiled: bool = False) -> None:
        self.options = options = model.options
        averaged: dict[str, Tensor] = dict(model.named_parameters())
        has_table = isinstance(model.embed, PuzzleEmbedding) and model.embed.prefix
        self.table = averaged.pop("embed.table") if has_table else None
        self.averaged = list(averaged.values())
        self.ema = {n: p.detach().clone() for n, p in averaged.items() if options.ema}
        self.unit_rows = model.unit_rows
        self.unit_table = averaged["embed.tokens"] if model.unit_rows else None

        rest, by_shape = averaged.copy(), defaultdict(list)
        for path, matrix in model.matrices().items() if options.muon_lr else ():
            by_shape[matrix.shape].append(rest.pop(f"{path}.weight"))
        self.stacks: list[list[Tensor]] = list(by_shape.values())
        self.momenta = [torch.zeros_like(torch.stack(stack)) for stack in self.stacks]

        self.adam: AdamAtan2 | torch.optim.AdamW
        if model.adam_atan2:
            self.adam = AdamAtan2(list(rest.values()), options.weight_decay)
        else:
            gains = [rest.pop(name) for name in list(rest) if name.endswith(GAINS)]
            groups = [
                {"params": gains, "weight_decay": 0},
                {"params": list(rest.values()), "weight_decay": options.weight_decay},
            ]
            on_gpu = self.averaged[0].is_cuda
            self.adam = torch.optim.AdamW(groups, betas=BETAS, fused=True, capturable=on_gpu)
        self.finish = compiler(compiled)(self._finish)

    @torch.no_grad()
    def step(self, factor: float, puzzles: Tensor) -> None:
        """`factor` scales every rate. Only the rows of the table in `puzzles` move."""
        if self.options.clip:
            torch.nn.utils.clip_grad_norm_(self.averaged, self.options.clip, foreach=True)
        if isinstance(self.adam, torch.optim.AdamW):
            for group in self.adam.param_groups:
                group["lr"] = factor * self.options.lr
            self.adam.step()
        # As a tensor, so that a new factor does not mean a new graph.
        self.finish(self.averaged[0].new_full((), factor), puzzles)

    def _finish(self, factor: Tensor, puzzles: Tensor) -> None:
        """All that PyTorch has no fused kernel for."""
        options = self.options
        if isinstance(self.adam, AdamAtan2):
            self.adam.step(factor * options.lr)
        for stack, momentum in zip(self.stacks, self.momenta, strict=True):
            self._muon(stack, momentum, factor * options.muon_lr)
        if self.unit_table is not None:
            self.unit_table.copy_(retract(self.unit_table))
        if self.table is not None:
            rate, (gradient,) = factor * options.puzzle_lr, gradients([self.table])
            decayed = self.table[puzzles] * (1 - rate * options.puzzle_decay)
            self.table[puzzles] = decayed - rate * gradient[puzzles].sign()
        if options.ema:
            torch._foreach_lerp_(list(self.ema.values()), self.averaged, 1 - options.ema)

    def _muon(self, stack: list[Tensor], momentum: Tensor, rate: Tensor) -> None:
        gradient = torch.stack(gradients(stack))
        momentum.mul_(MOMENTUM).add_(gradient)
        updates = orthogonalize(gradient.add(momentum, alpha=MOMENTUM))
        kept = 1 - rate * self.options.weight_decay
        step = rate * math.sqrt(max(1, gradient.shape[1] / gradient.shape[2]))
        for matrix, update in zip(stack, updates, strict=True):
            moved = kept * matrix - step * update
            matrix.copy_(retract(moved) if self.unit_rows else moved)
