"""Compares the stdlib models, fused and unfused, with the reference cases in a folder."""

import argparse
import sys
from pathlib import Path

from safetensors import SafetensorError

from bench.libraries import BUILDS, Libraries, add_libraries_flag, open_libraries
from bench.target import Target, add_device_flag
from parity.cases import Case, find_cases


def report_case(folder: Path, name: str, libraries: Libraries, target: Target) -> bool:
    """Prints the case's line and any failures, and says whether it passed."""
    try:
        case = Case(folder, name)
        by_build = {build: case.check(libraries, flags, target) for build, flags in BUILDS.items()}
    except (KeyError, OSError, RuntimeError, SafetensorError, TypeError, ValueError) as error:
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
    add_device_flag(parser)
    add_libraries_flag(parser)
    options = parser.parse_args(arguments)
    names = find_cases(options.folder, options.glob)
    if not names:
        print(f"FAIL no case in {options.folder} matches {options.glob!r}")
        return 1
    target = Target(options.device, "f32")
    with open_libraries(options.libraries) as libraries:
        passed = [report_case(options.folder, name, libraries, target) for name in names]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
