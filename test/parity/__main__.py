"""Compares the stdlib models, fused and unfused, with the reference cases in a folder."""

import argparse
import itertools
import json
import sys
import tempfile
from fnmatch import fnmatchcase
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file

from bench.libraries import BUILDS
from parity import sfprm
from parity.comparison import Check

MODELS = {"sfprm": sfprm.check_case}


def find_cases(folder: Path, glob: str) -> list[str]:
    """Either of a case's two files names it, so that one without the other is an error."""
    files = itertools.chain(folder.glob("*.json"), folder.glob("*.safetensors"))
    return sorted({f.stem for f in files if fnmatchcase(f.stem, glob) or fnmatchcase(f.name, glob)})


def check_case(folder: Path, name: str, flags: list[str]) -> list[Check]:
    description = json.loads((folder / f"{name}.json").read_text())
    if description["model"] not in MODELS:
        raise ValueError(f"unknown model {description['model']!r}; known: {', '.join(MODELS)}")
    tensors = load_file(folder / f"{name}.safetensors")
    with tempfile.TemporaryDirectory() as scratch:
        checks = MODELS[description["model"]](description, tensors, Path(scratch), flags)
    if not checks:
        raise ValueError("the case has no result tensors")
    return checks


def report_case(folder: Path, name: str) -> bool:
    """Prints the case's line and any failures, and says whether it passed."""
    try:
        by_build = {build: check_case(folder, name, flags) for build, flags in BUILDS.items()}
    except (KeyError, OSError, RuntimeError, SafetensorError, ValueError) as error:
        cause = f"the case lacks {error}" if isinstance(error, KeyError) else error
        print(f"FAIL {name}: {cause}", flush=True)
        return False

    summaries, failures = [], []
    for build, checks in by_build.items():
        worst = max(checks, key=lambda check: check.share)
        summaries.append(f"{build} {worst.share:.1%} ({worst.name})")
        failures += [f"  {build} {c.name}: {c.detail}" for c in checks if not c.passed]
    line = f"{name}: {len(checks)} tensors; worst share of tolerance: {', '.join(summaries)}"
    print(f"{'FAIL' if failures else 'ok  '} {line}", *failures, sep="\n", flush=True)
    return not failures


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="dev parity", description=__doc__)
    parser.add_argument(
        "folder", type=Path, help="holds NAME.json and NAME.safetensors for each case"
    )
    parser.add_argument("glob", nargs="?", default="*", help="which names to run (default: all)")
    options = parser.parse_args(arguments)
    names = find_cases(options.folder, options.glob)
    if not names:
        print(f"FAIL no case in {options.folder} matches {options.glob!r}")
        return 1
    passed = [report_case(options.folder, name) for name in names]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
