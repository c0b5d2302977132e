"""Holds small programs to PyTorch in float64, in values and gradients."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import pytest
import torch
from looplang import _runtime as runtime
from parity.comparison import Check, Tensors, Tolerance, compare, in_folder
from torch import Tensor

from bench.libraries import ROOT
from support.semantics import evaluate

type Compile = Callable[..., Path]

STDLIB_SFPRM = ROOT / "stdlib/sfprm.loop"
NUMBERED = re.compile(r"(.*)_(\d+)(\..*|)")


def require(checks: list[Check]) -> None:
    if failures := [f"{check.name}: {check.detail}" for check in checks if not check.passed]:
        pytest.fail("\n".join(failures), pytrace=False)


def pull_back(outputs: Tensors, leaves: Tensors) -> Tensors:
    """Gradients of a sum of the outputs, under weights that depend only on their shapes."""
    total = sum(
        (output * torch.randn(output.shape, generator=torch.Generator().manual_seed(1))).sum()
        for output in outputs.values()
    )
    leaves = {name: leaf for name, leaf in leaves.items() if leaf.requires_grad}
    return in_folder("gradient", torch.autograd.grad(total, leaves, materialize_grads=True))


def as_leaves(tensors: Tensors, dtype: torch.dtype) -> Tensors:
    return {
        name: tensor.to(dtype, copy=True).requires_grad_() if tensor.is_floating_point() else tensor
        for name, tensor in tensors.items()
    }


@dataclass(frozen=True)
class Program:
    """A solver whose cap equals its segment length, so that both routines give its readouts."""

    source: str
    inputs: Tensors
    """One row for each example."""
    parameters: Tensors
    oracle: Callable[[Tensors], Tensors]
    """From the parameters and one example's inputs to its readouts."""

    def expected(self) -> Tensors:
        leaves = as_leaves(self.inputs | self.parameters, torch.float64)
        examples = zip(*(leaves[name] for name in self.inputs), strict=True)
        rows = [self.oracle(leaves | dict(zip(self.inputs, row, strict=True))) for row in examples]
        readouts = {name: torch.stack([row[name] for row in rows]) for name in rows[0]}
        return (
            in_folder("solve", readouts)
            | in_folder("train", readouts)
            | pull_back(readouts, leaves)
        )

    def run(self, library: Path, **placement: object) -> Tensors:
        model = runtime.Model(library, **placement)
        for name, value in self.parameters.items():
            model.set_parameter(name, value)
        inputs = as_leaves(self.inputs, torch.float32)
        readouts = runtime.segment(model, inputs).readouts
        return (
            in_folder("solve", runtime.solve(model, self.inputs).readouts)
            | in_folder("train", readouts)
            | pull_back(readouts, inputs | model.parameters())
        )


@dataclass(frozen=True)
class Formula:
    expression: str
    inputs: Tensors
    parameters: Tensors = field(default_factory=dict)
    types: dict[str, str] = field(default_factory=dict)
    """Of the inputs that are points or tangents."""


def declare_input(name: str, values: Tensor, row_type: str | None = None) -> str:
    element = row_type or ("float" if values.is_floating_point() else "token")
    return f"input {name}: {element}{list(values.shape[1:])}"


def declare_parameters(parameters: Tensors) -> list[str]:
    return [f"param {name} = zeros({list(value.shape)})" for name, value in parameters.items()]


def training_block(iterations: int) -> str:
    return f"train {{ segments of {iterations}  loss 0  adamw(lr = 0) }}"


def program_of(formulas: list[Formula], geometry: str) -> Program:
    """One solver for many formulas. Formula i has the readout `out_i`, and operands of its own."""
    modules, lines, readouts, inputs, parameters = [], [f"geometry {geometry}"], [], {}, {}
    for i, formula in enumerate(formulas):
        modules += [f"module Formula{i} {{", *declare_parameters(formula.parameters)]
        modules.append(f"fn apply({', '.join(formula.inputs)}) = {formula.expression} }}")
        lines.append(f"let f_{i} = Formula{i}()")
        for name, values in formula.inputs.items():
            lines.append(declare_input(f"{name}_{i}", values, formula.types.get(name)))
            inputs[f"{name}_{i}"] = values
        parameters |= {f"f_{i}.{name}": value for name, value in formula.parameters.items()}
        readouts.append(f"readout out_{i} = f_{i}({', '.join(f'{n}_{i}' for n in formula.inputs)})")
    lines += ["state count = 0", "iterate at most 1 { count = count + 1 }", *readouts]

    def oracle(values: Tensors) -> Tensors:
        return {
            f"out_{i}": evaluate(
                formula.expression,
                {name: values[f"{name}_{i}"] for name in formula.inputs}
                | {name: values[f"f_{i}.{name}"] for name in formula.parameters},
            )
            for i, formula in enumerate(formulas)
        }

    source = "\n".join([*modules, "solver formulas {", *lines, training_block(1), "}"])
    return Program(source, inputs, parameters, oracle)


def check_formulas(
    formulas: list[Formula],
    library: Compile,
    flags: list[str],
    tolerances: dict[str, Tolerance],
    geometry: str = "euclidean",
) -> None:
    """`tolerances` is keyed by globs of names such as "gradient/x of exp(x)"."""
    program = program_of(formulas, geometry)

    def readable(tensors: Tensors) -> Tensors:
        renamed = {}
        for name, tensor in tensors.items():
            operand, index, parameter = NUMBERED.fullmatch(name).groups()
            renamed[f"{operand}{parameter} of {formulas[int(index)].expression} #{index}"] = tensor
        return renamed

    actual = program.run(library(program.source, *flags))
    require(compare(readable(actual), readable(program.expected()), tolerances))
