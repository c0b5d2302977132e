"""Finds reference cases, and hands each to the module for its model."""

import itertools
import json
from fnmatch import fnmatchcase
from pathlib import Path

from safetensors.torch import load_file

from bench.libraries import Libraries
from bench.target import Target
from parity import fixed_point, vector_case
from parity.comparison import Check
from parity.equilibrium import EquilibriumCase
from parity.fixed_point_case import FprmCase, SfprmCase
from parity.flows import GridFlowCase, ProsqaFlowCase
from parity.recursive import RecursiveCase

# For each model, by the start of its name: the class of its cases, and the module that runs them.
MODELS = {
    "fprm": (FprmCase, fixed_point),
    "sfprm": (SfprmCase, fixed_point),
    "TRM": (RecursiveCase, vector_case),
    "HRM": (RecursiveCase, vector_case),
    "UFM (grid tasks)": (GridFlowCase, vector_case),
    "UFM (ProsQA)": (ProsqaFlowCase, vector_case),
    "TorchDEQ solvers": (EquilibriumCase, vector_case),
}


def find_cases(folder: Path, glob: str) -> list[str]:
    """Either of a case's two files names it, so that one without the other is an error."""
    files = itertools.chain(folder.glob("*.json"), folder.glob("*.safetensors"))
    return sorted({f.stem for f in files if fnmatchcase(f.stem, glob) or fnmatchcase(f.name, glob)})


class Case:
    """Raises ValueError for a model that the stdlib lacks."""

    def __init__(self, folder: Path, name: str) -> None:
        self.files = folder / f"{name}.json", folder / f"{name}.safetensors"
        self.description = json.loads(self.files[0].read_text())
        model = self.description["model"]
        known = next(
            (name for name in MODELS if model == name or model.startswith(f"{name} ")), None
        )
        if not known:
            raise ValueError(f"unknown model {model!r}; known: {', '.join(MODELS)}")
        kind, self.runner = MODELS[known]
        self.case = kind(self.description, load_file(self.files[1]))

    def compile(self, libraries: Libraries, flags: list[str]) -> dict[str, Path]:
        return self.runner.compile_case(self.case, libraries, flags)

    def check(self, libraries: Libraries, flags: list[str], target: Target) -> list[Check]:
        models = {form: target.load(path) for form, path in self.compile(libraries, flags).items()}
        checks = self.runner.check_case(self.case, models)
        if not checks:
            raise ValueError("the case has no result tensors")
        return checks
