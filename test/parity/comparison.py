"""Holds results to a reference case's tensors."""

import math
from dataclasses import dataclass
from fnmatch import fnmatchcase

import torch
from torch import Tensor

type Tensors = dict[str, Tensor]


@dataclass(frozen=True)
class Tolerance:
    absolute: float = 0
    of_largest: float = 0
    """A share of the reference tensor's largest entry."""


@dataclass(frozen=True)
class Check:
    name: str
    share: float
    """The worst error over its tolerance; infinite if there is no such number."""
    detail: str

    @property
    def passed(self) -> bool:
        return self.share <= 1


def in_folder(folder: str, tensors: Tensors) -> Tensors:
    return {f"{folder}/{name}": tensor.detach().clone() for name, tensor in tensors.items()}


def check(name: str, actual: Tensor, expected: Tensor, tolerance: Tolerance) -> Check:
    if actual.shape != expected.shape:
        return Check(name, math.inf, f"shape {list(actual.shape)}, not {list(expected.shape)}")
    actual, expected = actual.detach().cpu().double(), expected.cpu().double()
    limit = tolerance.absolute + tolerance.of_largest * expected.abs().max().item()
    errors = (actual - expected).abs().nan_to_num(math.inf, math.inf)
    where = tuple(int(index) for index in torch.unravel_index(errors.argmax(), errors.shape))
    error = errors[where].item()
    share = 0 if error == 0 else error / limit if 0 < limit < math.inf else math.inf
    detail = f"{actual[where]:.9g}, not {expected[where]:.9g}, at {list(where)}; limit {limit:.3g}"
    return Check(name, share, detail)


def compare(actual: Tensors, expected: Tensors, tolerances: dict[str, Tolerance]) -> list[Check]:
    """Checks each expected tensor, by the first pattern in `tolerances` that its name matches."""
    checks = []
    for name, reference in expected.items():
        tolerance = next((t for glob, t in tolerances.items() if fnmatchcase(name, glob)), None)
        if tolerance is None or name not in actual:
            checks.append(Check(name, math.inf, "not compared"))
        else:
            checks.append(check(name, actual[name], reference, tolerance))
    return checks
