"""Carries the authors' weights over to a stdlib model."""

import torch
from looplang import _runtime as runtime
from looplang.released import Values
from torch import Tensor

from parity.comparison import Tensors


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
