"""A solver's call as a pair of custom operators, so that `torch.compile` keeps it in one graph.

An operator takes only flat lists, and keeps nothing between calls. So names travel as a string, and
the backward operator makes the call again. What changes between calls travels in tensors, since any
other change would compile the graph again.
"""

import math
import weakref
from typing import Any, NamedTuple

import torch
from torch import Tensor

from looplang import _runtime
from looplang.result import Result, Tensors

cores: "weakref.WeakValueDictionary[str, _runtime.Solver]" = weakref.WeakValueDictionary()


def carrier(values: int | list[float]) -> Tensor:
    """A tensor that autograd can save, in whichever mode it was made."""
    with torch.inference_mode(False):
        dtype = torch.float64 if isinstance(values, list) else torch.int64
        return torch.tensor(values, dtype=dtype, device="cpu")


def pack_settings(core: _runtime.Solver, assigned: dict[str, float]) -> Tensor:
    """A number for each of the core's options and settings, or NaN if it was not assigned."""
    return carrier([assigned.get(name, math.nan) for name in core.settings()])


def unpack_settings(core: _runtime.Solver, packed: Tensor) -> dict[str, float]:
    pairs = zip(core.settings(), packed.tolist(), strict=True)
    return {name: value for name, value in pairs if not math.isnan(value)}


class Request(NamedTuple):
    """All of a call but its inputs."""

    training: bool
    seed: Tensor
    optimizer_step: Tensor
    states: Tensors
    gradient_length: int | None
    parameters: list[Tensor]
    bf16: bool

    def options(self, settings: dict[str, float] | None = None) -> _runtime.CallOptions:
        return _runtime.CallOptions(
            self.training,
            int(self.seed),
            int(self.optimizer_step) if self.training else 1,
            self.states,
            self.gradient_length,
            self.parameters,
            settings,
            self.bf16,
        )

    def run(
        self, core: _runtime.Solver, inputs: Tensors, settings: dict[str, float] | None = None
    ) -> _runtime.Result:
        return (core.segment if self.training else core.solve)(inputs, self.options(settings))


class Layout:
    """A signature in plain Python, which can be traced."""

    def __init__(self, signature: _runtime.Signature) -> None:
        self.readouts, self.metrics, self.states = (
            signature.readouts,
            signature.metrics,
            signature.states,
        )
        self.only_scored = signature.only_scored

    def floats(self, training: bool, given: list[str]) -> list[tuple[str, str, list[int]]]:
        """The kind, name and shape of each float result. The first two kinds have gradients."""
        scored = all(name in given for name in self.only_scored)
        kinds: dict[str, dict[str, list[int]]] = {
            "readouts": self.readouts,
            "loss": {"loss": []} if training and scored else {},
            "metrics": self.metrics if scored else {},
            "states": self.states if training else {},
        }
        return [
            (kind, name, shape) for kind, shapes in kinds.items() for name, shape in shapes.items()
        ]


def layout_of(handle: str, training: bool, names: str) -> list[tuple[str, str, list[int]]]:
    return Layout(cores[handle].signature(training)).floats(training, names.split(";")[0].split())


def run_flat(
    tensors: list[Tensor],
    seed: Tensor,
    step: Tensor,
    settings: dict[str, float] | None,
    handle: str,
    names: str,
    training: bool,
    gradient_length: int | None,
    bf16: bool,
) -> list[Tensor]:
    """`tensors` are the inputs, the states and the parameters. `names` has the first two's."""
    rest = iter(tensors)
    inputs, states = ({name: next(rest) for name in part.split()} for part in names.split(";"))
    request = Request(training, seed, step, states, gradient_length, list(rest), bf16)
    found = request.run(cores[handle], inputs, settings)
    kinds: dict[str, Any] = {
        "readouts": found.readouts,
        "loss": {"loss": found.loss},
        "metrics": found.metrics,
        "states": found.states,
    }
    return [kinds[kind][name] for kind, name, _ in layout_of(handle, training, names)] + [
        found.iterations,
        found.status,
    ]


# A call works on the host, which a CUDA graph cannot record.
@torch.library.custom_op("looplang::call", mutates_args=(), tags=(torch.Tag.cudagraph_unsafe,))
def forward(
    tensors: list[Tensor],
    seed: Tensor,
    step: Tensor,
    settings: Tensor,
    handle: str,
    names: str,
    training: bool,
    gradient_length: int | None,
    bf16: bool,
) -> list[Tensor]:
    """`settings` are the core's present ones, which it may no longer have in the backward pass."""
    with torch.no_grad():
        return run_flat(tensors, seed, step, None, handle, names, training, gradient_length, bf16)


@forward.register_fake
def _(
    tensors: list[Tensor],
    seed: Tensor,
    step: Tensor,
    settings: Tensor,
    handle: str,
    names: str,
    training: bool,
    *_: object,
) -> list[Tensor]:
    rows, like = tensors[0].shape[0] if names != ";" else 1, tensors[-1]
    floats = [
        like.new_empty([rows, *shape], dtype=torch.float32)
        for _, _, shape in layout_of(handle, training, names)
    ]
    return floats + [like.new_empty(rows, dtype=torch.int64) for _ in range(2)]


@torch.library.custom_op(
    "looplang::call_backward", mutates_args=(), tags=(torch.Tag.cudagraph_unsafe,)
)
def backward(
    seeds: list[Tensor],
    wanted: list[bool],
    tensors: list[Tensor],
    seed: Tensor,
    step: Tensor,
    settings: Tensor,
    handle: str,
    names: str,
    training: bool,
    gradient_length: int | None,
    bf16: bool,
) -> list[Tensor]:
    """The gradients of those `tensors` that are wanted."""
    assigned = unpack_settings(cores[handle], settings)
    # An operator runs below autograd, which would then miss the call's casts, copies and moves
    # between devices. Unlike `enable_grad`, this brings it back.
    with torch.inference_mode(False):
        leaves = [
            tensor.detach().requires_grad_(wants)
            for tensor, wants in zip(tensors, wanted, strict=True)
        ]
        outputs = run_flat(
            leaves, seed, step, assigned, handle, names, training, gradient_length, bf16
        )
        sources = [leaf for leaf in leaves if leaf.requires_grad]
        found = torch.autograd.grad(outputs[: len(seeds)], sources, seeds, materialize_grads=True)
    return [gradient.contiguous() for gradient in found]


@backward.register_fake
def _(seeds: list[Tensor], wanted: list[bool], tensors: list[Tensor], *_: object) -> list[Tensor]:
    return [
        tensor.new_empty(tensor.shape)
        for tensor, wants in zip(tensors, wanted, strict=True)
        if wants
    ]


def save(ctx: Any, inputs: tuple[Any, ...], output: list[Tensor]) -> None:
    tensors, seed, step, settings, *ctx.constants = inputs
    handle, names, training, *_ = ctx.constants
    ctx.wanted = [tensor.requires_grad for tensor in tensors]
    kinds = [kind for kind, _, _ in layout_of(handle, training, names)]
    ctx.seeded = kinds.count("readouts") + kinds.count("loss")
    ctx.mark_non_differentiable(*output[ctx.seeded :])
    ctx.save_for_backward(seed, step, settings, *tensors)


def pull_back(ctx: Any, seeds: list[Tensor]) -> tuple[Any, ...]:
    seed, step, settings, *tensors = ctx.saved_tensors
    rest = [seed, step, settings, *ctx.constants]
    found = iter(backward(seeds[: ctx.seeded], ctx.wanted, tensors, *rest))
    return [next(found) if wants else None for wants in ctx.wanted], *(None for _ in rest)


forward.register_autograd(pull_back, setup_context=save)


def call(
    handle: str,
    layout: Layout,
    statuses: list[str],
    settings: Tensor,
    inputs: Tensors,
    request: Request,
) -> Result:
    names = " ".join(inputs) + ";" + " ".join(request.states)
    tensors = [*inputs.values(), *request.states.values(), *request.parameters]
    flat = forward(
        tensors,
        request.seed,
        request.optimizer_step,
        settings,
        handle,
        names,
        request.training,
        request.gradient_length,
        request.bf16,
    )
    kinds: dict[str, Tensors] = {"readouts": {}, "loss": {}, "metrics": {}, "states": {}}
    for index, (kind, name, _) in enumerate(layout.floats(request.training, list(inputs))):
        kinds[kind][name] = flat[index]
    return Result(
        kinds["readouts"],
        kinds["metrics"],
        kinds["states"],
        kinds["loss"].get("loss"),
        flat[-2],
        flat[-1],
        statuses,
    )
