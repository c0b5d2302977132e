"""Carries the authors' settings, keys and weights over to a stdlib model."""

import re
from typing import Any

import torch
from looplang import _runtime as runtime
from torch import Tensor

from parity.comparison import Tensors

type Values = dict[str, Any]


def require_fixed(fields: Values, fixed: Values) -> None:
    """Refuses settings that change the authors' results, and that the stdlib model lacks."""
    for name, value in fixed.items():
        if fields.get(name, value) != value:
            raise ValueError(f"{name} is {fields[name]!r}; the stdlib model has {value!r}")


def rename(name: str, renamed: dict[str, str]) -> str:
    for theirs, ours in renamed.items():
        name = re.sub(rf"\b{re.escape(theirs)}\b", ours, name)
    return name


def take_folder(tensors: Tensors, folder: str) -> Tensors:
    """Removes those whose names start with `folder`, and gives them without it."""
    names = [name for name in tensors if name.startswith(folder)]
    return {name.removeprefix(folder): tensors.pop(name) for name in names}


def load_weights(model: runtime.Model, weights: Tensors, settings: Values) -> runtime.Model:
    if unmatched := model.parameters().keys() ^ weights.keys():
        raise ValueError(f"only one of the case and the model has {', '.join(sorted(unmatched))}")
    for name, weight in weights.items():
        model.set_parameter(name, weight)
    for name, value in settings.items():
        model.set(name, value)
    return model


def parameter_gradients(model: runtime.Model, loss: Tensor) -> Tensors:
    trained = {name: leaf for name, leaf in model.parameters().items() if leaf.requires_grad}
    found = torch.autograd.grad(loss, list(trained.values()), materialize_grads=True)
    return dict(zip(trained, found, strict=True))
