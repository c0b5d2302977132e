"""Checks format, lint and types. Run it as `./dev lint`.

clang-tidy takes many seconds on a file that includes MLIR or LibTorch, so a clean result is
remembered under a hash of the file, its headers, its flags and the checks.
"""

import argparse
import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PREFIX = Path(os.environ["CONDA_PREFIX"])
CLEAN = PREFIX.parent / "clang-tidy"
SETTINGS = [ROOT / name for name in (".clang-tidy", "environment.yml", ".ci/environment.yml")]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, capture_output=True, text=True).stdout


def passes(*command: str | Path) -> bool:
    return subprocess.run(command, cwd=ROOT, check=False).returncode == 0


def sources(*patterns: str) -> list[str]:
    names = output_of("git", "ls-files", "--cached", "--others", "--exclude-standard", *patterns)
    return [name for name in names.splitlines() if (ROOT / name).exists()]


@cache
def digest(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def fingerprint(build: Path, unit: dict[str, str]) -> str:
    """Of one compile command. The same in any checkout of the same files."""
    listing = output_of("ninja", "-C", build, "-t", "deps", os.path.relpath(unit["output"], build))
    files = {(build / line.strip()).resolve() for line in listing.splitlines()[1:] if line}
    ours = [path for path in files if path.is_relative_to(ROOT) or path.is_relative_to(build)]
    settings = [*SETTINGS, Path(unit["file"])]
    flags = unit["command"].replace(str(build), "").replace(str(ROOT), "")
    contents = b"".join(sorted(digest(path) for path in ours + settings))
    return hashlib.sha256(flags.encode() + contents).hexdigest()


def is_tidy(build: Path, unit: dict[str, str]) -> bool:
    mark = CLEAN / fingerprint(build, unit)
    if mark.exists():
        return True
    headers = f"--extra-arg=-isystem{PREFIX}/include"  # conda's g++ searches there unasked.
    command = ["clang-tidy", "--quiet", headers, "-p", str(build), unit["file"]]
    result = subprocess.run(command, check=False, capture_output=True, text=True)
    if result.returncode == 0:
        mark.touch()
    else:
        print(result.stdout, result.stderr, flush=True)
    return result.returncode == 0


def run_clang_tidy(build: Path) -> bool:
    CLEAN.mkdir(parents=True, exist_ok=True)
    wanted = {str(ROOT / name) for name in sources("*.cpp")}
    units = json.loads((build / "compile_commands.json").read_text())
    # One run of clang-tidy takes all the commands that compile its file.
    by_file = {unit["file"]: unit for unit in units if unit["file"] in wanted}
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return all(list(pool.map(lambda unit: is_tidy(build, unit), by_file.values())))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--fix", action="store_true", help="format the files in place")
    args = parser.parse_args()

    typed = [name for name in sources("*.py", "*.pyi") if not name.startswith("test/")]
    checks = {
        "clang-format": passes(
            "clang-format",
            *(["-i"] if args.fix else ["--dry-run", "--Werror"]),
            *sources("*.cpp", "*.h"),
        ),
        "ruff format": passes("ruff", "format", *([] if args.fix else ["--check"])),
        "ruff check": passes("ruff", "check"),
        "mypy": passes("mypy", *typed),
        "clang-tidy": run_clang_tidy(args.build.resolve()),
    }
    if failed := [name for name, passed in checks.items() if not passed]:
        sys.exit(f"error: {', '.join(failed)} found faults")


if __name__ == "__main__":
    main()
