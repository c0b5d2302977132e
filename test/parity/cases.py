"""Finds reference cases, and hands each to the module for its model."""

import itertools
import json
from fnmatch import fnmatchcase
from pathlib import Path

from safetensors.torch import load_file

from bench.libraries import Libraries
from bench.target import Target
from parity import sfprm
from parity.comparison import Check

MODELS = {"sfprm": sfprm}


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
        if model not in MODELS:
            raise ValueError(f"unknown model {model!r}; known: {', '.join(MODELS)}")
        self.model, self.tensors = MODELS[model], load_file(self.files[1])

    def compile(self, libraries: Libraries, flags: list[str]) -> dict[str, Path]:
        return self.model.compile_case(self.description, self.tensors, libraries, flags)

    def check(self, libraries: Libraries, flags: list[str], target: Target) -> list[Check]:
        models = {form: target.load(path) for form, path in self.compile(libraries, flags).items()}
        checks = self.model.check_case(self.description, self.tensors, models)
        if not checks:
            raise ValueError("the case has no result tensors")
        return checks
