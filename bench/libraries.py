"""Compiles .loop programs with the `loopc` on PATH, or finds them compiled ahead."""

import argparse
import hashlib
import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from bench.commands import output_of
from bench.config import Transformer

ROOT = Path(__file__).resolve().parent.parent
BUILDS = {"unfused": ["--no-fuse"], "fused": []}


def size_flags(sizes: Transformer | dict[str, Any]) -> list[str]:
    """The `-D` flags that give a solver these sizes."""
    named = sizes if isinstance(sizes, dict) else asdict(sizes)
    # `positions` names a function, and is no string.
    values = {
        key: value if key == "positions" else json.dumps(value) for key, value in named.items()
    }
    return [word for name, value in values.items() for word in ("-D", f"{name}={value}")]


def compile_library(source: Path, library: Path, *flags: str) -> Path:
    output_of("loopc", source, "-o", library, *flags)
    return library


@dataclass(frozen=True)
class Libraries:
    """A folder of libraries, each named by a hash of its program's text and flags."""

    folder: Path
    compiled_ahead: bool = False
    host_flags: tuple[str, ...] = ()
    """For `loopc`, and no part of a name: they say where a library runs, not what it computes."""

    def get(self, source: Path | str, *flags: str) -> Path:
        """The library for a file, or for the text of a program."""
        text = source if isinstance(source, str) else source.read_text()
        digest = hashlib.sha256(json.dumps([text, *flags]).encode()).hexdigest()
        library = self.folder / f"{digest[:16]}.so"
        if library.exists():
            return library
        if self.compiled_ahead:
            raise RuntimeError(
                f"{self.folder} lacks {library.name}, so this program was not compiled ahead; "
                "pack it with `./dev bundle`"
            )
        if isinstance(source, str):
            source = library.with_suffix(".loop")
            source.write_text(text)
        return compile_library(source, library, *flags, *self.host_flags)


def add_libraries_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--libraries", type=Path, metavar="DIR", help="use a bundle's libraries, and not loopc"
    )


@contextmanager
def open_libraries(compiled_ahead: Path | None) -> Iterator[Libraries]:
    """Those in a folder, or else ones that are compiled on demand and deleted afterwards."""
    if compiled_ahead:
        yield Libraries(compiled_ahead, compiled_ahead=True)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            yield Libraries(Path(scratch))
