"""SFPRM's optimiser step: Muon, AdamW and sign descent, then renormalisation and the EMA."""

import math
from collections import defaultdict

import torch
from torch import Tensor

from bench.geometry import retract
from bench.model import Sfprm

MOMENTUM = 0.95


def orthogonalize(x: Tensor) -> Tensor:
    """Five Newton-Schulz steps on each matrix of a stack."""
    tall = x.shape[1] > x.shape[2]
    x = x.mT if tall else x
    x = x / (torch.linalg.matrix_norm(x, keepdim=True) + 1e-7)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(
            x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445
        )
    return x.mT if tall else x


def gradients(parameters: list[Tensor]) -> list[Tensor]:
    return [parameter.grad for parameter in parameters if parameter.grad is not None]


class Optimizer:
    def __init__(self, model: Sfprm, compiled: bool = False) -> None:
        self.model, self.options = model, model.options
        by_shape = defaultdict(list)
        for matrix in model.matrices().values():
            by_shape[matrix.shape].append(matrix)
        self.stacks: list[list[Tensor]] = list(by_shape.values())
        self.momenta = [torch.zeros_like(torch.stack(stack)) for stack in self.stacks]

        averaged = {n: p for n, p in model.named_parameters() if n != "embed.table"}
        self.averaged: list[Tensor] = list(averaged.values())
        self.ema = {name: parameter.detach().clone() for name, parameter in averaged.items()}

        rest = {
            n: p for n, p in averaged.items() if n.removesuffix(".weight") not in model.matrices()
        }
        gains = [
            rest.pop(name) for name in list(rest) if name.endswith(("_rate", "scale", "_logit"))
        ]
        groups = [
            {"params": gains, "weight_decay": 0},
            {"params": list(rest.values()), "weight_decay": self.options.weight_decay},
        ]
        on_gpu = model.head.scale.is_cuda
        self.adamw = torch.optim.AdamW(groups, betas=(0.9, 0.95), fused=True, capturable=on_gpu)
        self.finish = self._finish
        if compiled:
            self.finish = torch.compile(self._finish, fullgraph=True, dynamic=False)

    @torch.no_grad()
    def step(self, factor: float, puzzles: Tensor) -> None:
        """`factor` scales every rate. Only the rows of the table in `puzzles` move."""
        for group in self.adamw.param_groups:
            group["lr"] = factor * self.options.lr
        self.adamw.step()
        # As a tensor, so that a new factor does not mean a new graph.
        self.finish(self.model.head.scale.new_full((), factor), puzzles)

    def _finish(self, factor: Tensor, puzzles: Tensor) -> None:
        options, embed = self.options, self.model.embed
        for stack, momentum in zip(self.stacks, self.momenta, strict=True):
            self._muon(stack, momentum, factor * options.muon_lr)
        embed.tokens.copy_(retract(embed.tokens))
        if embed.prefix:
            rate, (gradient,) = factor * options.puzzle_lr, gradients([embed.table])
            decayed = embed.table[puzzles] * (1 - rate * options.puzzle_decay)
            embed.table[puzzles] = decayed - rate * gradient[puzzles].sign()
        if options.ema:
            torch._foreach_lerp_(list(self.ema.values()), self.averaged, 1 - options.ema)

    def _muon(self, stack: list[Tensor], momentum: Tensor, rate: Tensor) -> None:
        gradient = torch.stack(gradients(stack))
        momentum.mul_(MOMENTUM).add_(gradient)
        updates = orthogonalize(gradient.add(momentum, alpha=MOMENTUM))
        kept = 1 - rate * self.options.weight_decay
        step = rate * math.sqrt(max(1, gradient.shape[1] / gradient.shape[2]))
        for matrix, update in zip(stack, updates, strict=True):
            matrix.copy_(retract(kept * matrix - step * update))
