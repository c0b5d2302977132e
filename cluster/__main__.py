"""In an unpacked bundle: builds the runtime, checks and times it, and writes a report."""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

from bench.libraries import ROOT
from cluster import layout
from cluster.parts import PARTS, Settings, Skipped
from cluster.process import run
from cluster.report import Result, describe_host, log_of, write_report

MARGIN_SECONDS = 10
"""Of the time allowed, for Python's start and the report."""


def run_part(name: str, settings: Settings, seconds: float) -> Result:
    """Stops at the first command that fails."""
    result, start = Result(name), time.monotonic()
    try:
        commands = PARTS[name].commands(settings)
    except Skipped as reason:
        return Result(name, f"skipped: {reason}")
    except RuntimeError as error:
        return Result(name, f"failed: {error}", failed=True)
    for command in commands:
        result.transcripts.append(run(command, start + seconds))
        if failure := result.transcripts[-1].failure:
            result.status, result.failed = failure, True
            break
    result.seconds = time.monotonic() - start
    return result


def run_parts(names: list[str], settings: Settings, minutes: float, report: Path) -> bool:
    """Rewrites the report after each part, so that a run that is killed leaves one."""
    deadline = time.monotonic() + 60 * minutes - MARGIN_SECONDS
    host, results = describe_host(settings), []
    for index, name in enumerate(names):
        share = PARTS[name].weight / sum(PARTS[later].weight for later in names[index:])
        seconds = max(0, share * (deadline - time.monotonic()))
        print(f"{name} (at most {seconds:.0f} s): ", end="", flush=True)
        results.append(run_part(name, settings, seconds))
        print(f"{results[-1].status} ({results[-1].seconds:.0f} s)", flush=True)
        write_report(report, host, results)
    return not any(result.failed for result in results)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python3 -m cluster", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cuda", help="(default: cuda)")
    parser.add_argument("--precision", choices=["bf16", "f32"], help="(default: bf16 on a GPU)")
    parser.add_argument("--out", type=Path, default="report.md", help="(default: report.md)")
    parser.add_argument("--minutes", type=float, default=8, help="for all the parts (default: 8)")
    parser.add_argument(
        "--jobs", type=int, default=len(os.sched_getaffinity(0)), help="compilers run at once"
    )
    parser.add_argument("--demo-steps", type=int, metavar="N", help="shorten the demo's training")
    return parser


def main() -> None:
    parser = make_parser()
    options = parser.parse_args()
    if unknown := [name for name in options.parts if name not in PARTS]:
        parser.error(f"there is no part {unknown[0]!r}; the parts are {', '.join(PARTS)}")
    if not (ROOT / layout.LIBRARIES).is_dir():
        parser.error("this is not an unpacked bundle; pack one with `./dev bundle`")
    if options.out.is_dir():
        parser.error(f"--out names the report's file, and {options.out} is a folder")
    options.out.parent.mkdir(parents=True, exist_ok=True)

    names = [name for name in PARTS if name in options.parts or not options.parts]
    precision = options.precision or ("bf16" if options.device == "cuda" else "f32")
    with tempfile.TemporaryDirectory() as scratch:
        settings = Settings(
            options.device, precision, options.jobs, options.demo_steps, Path(scratch)
        )
        passed = run_parts(names, settings, options.minutes, options.out)
    print(f"Wrote {options.out} and {log_of(options.out)}")
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
