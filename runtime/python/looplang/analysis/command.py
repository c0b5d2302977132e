"""What `loop trace` and `loop report` share as commands."""

import argparse
import contextlib
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path


def count(text: str) -> int:
    if not 0 < (number := int(text)) < 2**31:
        raise ValueError(text)
    return number


def assignment(text: str) -> tuple[str, str]:
    name, value = text.split("=", 1)
    return name, value


def new_parser(command: str, description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(f"loop {command}", description=description, allow_abbrev=False)
    add = parser.add_argument
    add("--weights", metavar="RUN", help="a run's folder, or a .safetensors file")
    add("--data", required=True, metavar="PATH", help="the examples")
    add("--limit", type=count, metavar="N", help="take only the first examples")
    add("--sample", type=count, metavar="N", help="take this many at random")
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="as for `loop eval`")
    add("--seed", type=int, default=0, metavar="N", help="seeds every random number")
    add("--batch", type=count, metavar="N", help="the most examples in flight")
    add("--threads", type=count, metavar="N", help="default: one for each core")
    add("--device", default="", help="cpu, cuda or cuda:N (default: a GPU if there is one)")
    add("--precision", choices=["bf16", "f32"], default="f32", help="default: f32, even on a GPU")
    add("--simulator", metavar="FILE", help="for tests: a warp simulator to stand in for the GPU")
    return parser


def output(suffix: str) -> Callable[[str], Path]:
    """The type of a flag that names a file to write. The suffix keeps it from naming the data."""

    def check(text: str) -> Path:
        path = Path(text)
        if path.suffix != suffix:
            raise argparse.ArgumentTypeError(f"{path} must end in {suffix}")
        if not path.parent.is_dir():
            raise argparse.ArgumentTypeError(f"there is no folder {path.parent}")
        return path

    return check


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file that takes the place of `path` once it is whole."""
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, path.name)
        yield draft
        draft.replace(path)


def run(action: Callable[[argparse.Namespace], None], flags: argparse.Namespace) -> int:
    try:
        if not 0 <= flags.seed < 2**63:
            raise ValueError("--seed must be a whole number from 0 to 2^63 - 1")
        action(flags)
    except (OSError, RuntimeError, ValueError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0
