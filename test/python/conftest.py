import functools
import itertools
import platform
from pathlib import Path

import pytest
import torch
from support.programs import Compile

from bench.libraries import BUILDS, compile_library

ALL_BUILDS = BUILDS | ({"avx2": ["--cpu", "x86-64-v3"]} if platform.machine() == "x86_64" else {})


@pytest.fixture(autouse=True)
def seeded() -> None:
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def library(tmp_path_factory: pytest.TempPathFactory) -> Compile:
    """Compiles a file, or the text of a program, once for each set of flags."""
    folder, numbers = tmp_path_factory.mktemp("libraries"), itertools.count()

    @functools.cache
    def compile_once(source: Path | str, *flags: str) -> Path:
        stem = folder / str(next(numbers))
        if isinstance(source, str):
            stem.with_suffix(".loop").write_text(source)
            source = stem.with_suffix(".loop")
        return compile_library(source, stem.with_suffix(".so"), *flags)

    return compile_once


@pytest.fixture(params=ALL_BUILDS)
def build_flags(request: pytest.FixtureRequest) -> list[str]:
    """Runs a test on each way of compiling a program."""
    return ALL_BUILDS[request.param]
