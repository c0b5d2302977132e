"""Reference cases whose tensors lie in the folders weights/ and inputs/, or else are results."""

import json
from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar

from looplang import _runtime as runtime
from looplang import released
from looplang.released import Values, rename, require_fixed

from bench.libraries import Libraries
from parity.authors import parameter_gradients, take_folder
from parity.comparison import Check, Tensors, Tolerance, compare, in_folder

type Models = dict[str, runtime.Model]

OF_LARGEST = Tolerance(of_largest=2e-4)


class Source(str):
    """An argument that is loop source, and no string."""


def arguments(values: Values) -> str:
    def spell(value: object) -> str:
        return value if isinstance(value, Source) else json.dumps(value)

    return ", ".join(f"{name} = {spell(value)}" for name, value in values.items())


def rotary(config: Values, published: str) -> Source:
    """A case with another base has a function of its own."""
    return Source(published if config["rope_theta"] == 10000 else "case_angles")


def trained_once(model: runtime.Model, inputs: Tensors) -> tuple[runtime.Results, Tensors]:
    """A segment, and the batch's mean loss with its gradients."""
    segment = runtime.segment(model, inputs)
    loss = segment.loss.mean()
    return segment, {"train/loss": loss} | in_folder("grads", parameter_gradients(model, loss))


class VectorCase(ABC):
    """Raises ValueError for settings that the stdlib model cannot express."""

    renamed: ClassVar[dict[str, str]] = {}
    """Parts of the authors' keys, and what loop calls them."""
    fixed: ClassVar[Values] = {}

    def __init__(self, description: Values, tensors: Tensors) -> None:
        self.description = description
        self.config = description.get("config", {})
        require_fixed(self.config, released.FIXED | self.fixed)
        self.expected = {rename(name, self.renamed): tensor for name, tensor in tensors.items()}
        self.weights = take_folder(self.expected, "weights/")
        self.inputs = take_folder(self.expected, "inputs/")

    @abstractmethod
    def sources(self) -> dict[str, str]:
        """The programs that `run` needs. They add only sizes and readouts to the stdlib's model."""

    @abstractmethod
    def run(self, models: Models) -> Tensors:
        """Every result, under the case's name for it."""


def compile_case(case: VectorCase, libraries: Libraries, flags: list[str]) -> dict[str, Path]:
    return {form: libraries.get(source, *flags) for form, source in case.sources().items()}


def check_case(case: VectorCase, models: Models) -> list[Check]:
    tolerances = {
        name: OF_LARGEST if tensor.is_floating_point() else Tolerance()
        for name, tensor in case.expected.items()
    }
    return compare(case.run(models), case.expected, tolerances)
