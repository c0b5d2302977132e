"""Parts of the float64 PyTorch oracles for the stdlib's solvers. Tensors have a batch axis."""

import torch
import torch.nn.functional as F
from looplang import _runtime as runtime
from parity.comparison import Tensors, Tolerance, compare, in_folder
from torch import Tensor

from support.programs import as_leaves, pull_back, require

TOLERANCE = 2e-4


def require_close(actual: Tensors, expected: Tensors, tolerance: float = TOLERANCE) -> None:
    require(compare(actual, expected, {"*": Tolerance(of_largest=tolerance)}))


def configure(model: runtime.Model, **values: float) -> None:
    for name, value in values.items():
        model.set(name, value)


def perturb(model: runtime.Model, deviation: float = 0.2) -> Tensors:
    """Moves every parameter off its first value, which may be zero, and gives float64 copies."""
    for name, parameter in model.parameters().items():
        model.set_parameter(name, parameter.detach() + deviation * torch.randn(parameter.shape))
    parameters = {name: parameter.detach() for name, parameter in model.parameters().items()}
    return as_leaves(parameters, torch.float64)


def supply(model: runtime.Model, draws: Tensors) -> Tensors:
    """Gives the draws to the model, and float64 copies to the caller."""
    for name, values in draws.items():
        model.supply_draw(name, values)
    return {name: values.double() for name, values in draws.items()}


def with_gradients(outputs: Tensors, parameters: Tensors) -> Tensors:
    """The outputs, and the gradients of the one named "loss"."""
    return in_folder("value", outputs) | pull_back({"loss": outputs["loss"]}, parameters)


def dense(x: Tensor, weights: Tensors, path: str) -> Tensor:
    return F.linear(x, weights[f"{path}.weight"], weights.get(f"{path}.bias"))


def rms(x: Tensor) -> Tensor:
    return F.rms_norm(x, x.shape[-1:], eps=1e-5)


def swiglu(x: Tensor, weights: Tensors, path: str) -> Tensor:
    gate, up = dense(x, weights, f"{path}.gate_up").chunk(2, -1)
    return dense(F.silu(gate) * up, weights, f"{path}.down")


def rotary(x: Tensor, neighbours: bool) -> Tensor:
    """Turns channels (j, j + width / 2), or (2j, 2j + 1), of [..., tokens, width].

    Only inner products of the results are used, so their channels may come in any order.
    """
    tokens, width = x.shape[-2:]
    rates = 10000 ** (-torch.arange(0, width, 2, dtype=x.dtype) / width)
    pairs = (x[..., 0::2], x[..., 1::2]) if neighbours else x.chunk(2, -1)
    turned = torch.complex(*pairs) * torch.exp(1j * torch.arange(tokens)[:, None] * rates)
    return torch.view_as_real(turned).flatten(-2)


def attention(
    x: Tensor, weights: Tensors, path: str, heads: int, turn: bool = True, neighbours: bool = False
) -> Tensor:
    q, k, v = dense(x, weights, f"{path}.qkv").unflatten(-1, (3, heads, -1)).permute(2, 0, 3, 1, 4)
    if turn:
        q, k = rotary(q, neighbours), rotary(k, neighbours)
    mixed = (q @ k.mT / q.shape[-1] ** 0.5).softmax(-1) @ v
    return dense(mixed.transpose(1, 2).flatten(2), weights, f"{path}.out")
