"""loop's builtins in PyTorch, so that an expression valid in both languages is its own oracle."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from bench.geometry import dot, norm, retract, slerp

MAPS = "abs acos atan2 cos erf exp expm1 floor log log1p rsqrt sigmoid sin sqrt tanh"


def reduction(reduce: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def apply(x: Tensor, axis: int | list[int] | None = None) -> Tensor:
        return reduce(x) if axis is None else reduce(x, dim=axis, keepdim=True)

    return apply


def pad(x: Tensor, before: int = 0, after: int = 0, *, axis: int) -> Tensor:
    return F.pad(x.movedim(axis, -1), (before, after)).movedim(-1, axis)


def shift(x: Tensor, n: int, axis: int) -> Tensor:
    return pad(x, max(n, 0), max(-n, 0), axis=axis).narrow(axis, max(-n, 0), x.shape[axis])


def transpose(x: Tensor, perm: Sequence[int] | None = None) -> Tensor:
    return x.permute(*(perm or reversed(range(x.dim()))))


def attention(
    q: Tensor, k: Tensor, v: Tensor, scale: float | None = None, mask: Tensor | None = None
) -> Tensor:
    scores = q.transpose(0, 1) @ k.permute(1, 2, 0) * (scale or 1 / math.sqrt(q.shape[-1]))
    if mask is not None:
        scores = scores.masked_fill(mask == 0, -math.inf)
    return (scores.softmax(-1) @ v.transpose(0, 1)).transpose(0, 1)


def angle(a: Tensor, b: Tensor) -> Tensor:
    apart, together = norm(a - b), norm(a + b)
    return 2 * torch.atan2(apart, torch.where(apart + together == 0, 1, together))


def project(p: Tensor, v: Tensor) -> Tensor:
    return v - dot(p, v) * p


def exp_map(p: Tensor, v: Tensor) -> Tensor:
    return norm(v).cos() * p + (norm(v) / math.pi).sinc() * v


def log_map(a: Tensor, b: Tensor) -> Tensor:
    w = project(a, b - a)
    turn, vanishes = angle(a, b), norm(w) == 0
    return torch.where(vanishes, turn == 0, turn / torch.where(vanishes, 1, norm(w))) * w


def transport(a: Tensor, b: Tensor, v: Tensor) -> Tensor:
    return v - dot(b, v) / (dot(a + b, a + b) / 2).clamp_min(1e-12) * (a + b)


BUILTINS: dict[str, Any] = {name: getattr(torch, name) for name in MAPS.split()} | {
    "new": None,
    "maximum": lambda a, b: torch.maximum(a, torch.as_tensor(b)),
    "minimum": lambda a, b: torch.minimum(a, torch.as_tensor(b)),
    "where": torch.where,
    "clamp": torch.clamp,
    "lerp": lambda a, b, s: a + s * (b - a),
    "silu": F.silu,
    "softplus": F.softplus,
    "gelu": F.gelu,
    "softmax": lambda x: x.softmax(-1),
    "log_softmax": lambda x: x.log_softmax(-1),
    "norm": torch.linalg.vector_norm,
    "rank": lambda x: x.argsort(stable=True).argsort(),
    "sort": lambda x: x.sort(stable=True).values,
    "len": len,
    "vjp": lambda f, x: lambda g: torch.func.vjp(f, x)[1](g)[0],
    "sum": reduction(torch.sum),
    "mean": reduction(torch.mean),
    "max": reduction(torch.amax),
    "min": reduction(torch.amin),
    "argmax": lambda x: x.argmax(-1, keepdim=True),
    "dot": dot,
    "matmul": torch.matmul,
    "linear": F.linear,
    "attention": attention,
    "reshape": torch.reshape,
    "transpose": transpose,
    "broadcast": torch.broadcast_to,
    "pad": pad,
    "shift": shift,
    "split": lambda x, n, axis=-1: x.chunk(n, axis),
    "concat": lambda parts, axis: torch.cat(parts, axis),
    "arange": lambda n: torch.arange(n, dtype=torch.float64),
    "tensor": lambda numbers: torch.tensor(numbers, dtype=torch.float64),
    "float": Tensor.double,
    "one_hot": F.one_hot,
    "stop_gradient": Tensor.detach,
    "surrogate": lambda value, twin: value.detach() + (twin - twin.detach()),
    "scale_gradient": lambda x, factor: x.detach() + factor * (x - x.detach()),
    "retract": retract,
    "normalize": retract,
    "slerp": slerp,
    "toward": slerp,
    "exp_map": exp_map,
    "log_map": log_map,
    "transport": transport,
    "project": project,
    "angle": angle,
    "versine": lambda a, b: 1 - dot(a, b),
}


def evaluate(expression: str, values: dict[str, Tensor]) -> Tensor:
    return eval(expression, BUILTINS | values).double()
