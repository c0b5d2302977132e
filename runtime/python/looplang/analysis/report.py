"""loop report"""

import argparse
import json
import math
import sys
from pathlib import Path
from typing import Any

import matplotlib

from looplang.analysis import (
    angles,
    command,
    comparison,
    dynamics,
    halting,
    hops,
    injection,
    page,
    restarts,
    retraction,
    spectrum,
    steps,
    training,
    walk,
)
from looplang.analysis.subject import Inapplicable, Numbers, Subject, share

# Each has `measure`, which gives numbers or raises Inapplicable, and `show`, which draws them.
ANALYSES = {
    "training": ("Training", training),
    "dynamics": ("Inside the loop", dynamics),
    "halting": ("Halting", halting),
    "comparison": ("Libraries side by side", comparison),
    "example": ("One example", walk),
    "angles": ("Final angles", angles),
    "spectrum": ("Eigenvalues and damping", spectrum),
    "injection": ("Injection strength", injection),
    "steps": ("Accuracy against steps", steps),
    "retraction": ("Retraction", retraction),
    "restarts": ("Restarts", restarts),
    "hops": ("Logits by hop", hops),
}
DEFAULT_SAMPLE = 256


def plain(value: Any) -> Any:
    """What JSON can hold: lists for arrays, and null for what is not finite."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def facts(subject: Subject) -> page.Table:
    flags, options = subject.flags, subject.model.options()
    rows = {
        "Weights": flags.weights or "none",
        "Data": f"{len(subject.indices):,} examples of {flags.data}, with seed {flags.seed}",
        "Exactly right": page.percent(share(subject.predictions))
        if subject.is_judged
        else "unknown: there are no exact solutions to match",
        "Options": ", ".join(f"{name} = {value:g}" for name, value in options.items()),
        "Loop": f"at most {subject.model.settings()['cap']:,.0f} iterations"
        + subject.has_restarts * ", with one restart",
        "Roles": ", ".join(f"{role} = {name}" for role, name in subject.names.items()),
    }
    return page.Table([], [list(row) for row in rows.items()])


def write_page(subject: Subject, numbers: Numbers, skipped: dict[str, str], out: Path) -> None:
    with matplotlib.rc_context(page.STYLE):
        sections = [
            page.Section(key, title, analysis.show(numbers[key]))
            for key, (title, analysis) in ANALYSES.items()
            if key in numbers
        ]
        reasons = {ANALYSES[key][0]: reason for key, reason in skipped.items()}
        text = page.render(subject.library.name, facts(subject), sections, reasons)
    with command.replacing(out) as draft:
        draft.write_text(text, encoding="utf-8", errors="replace")


def open_subject(flags: argparse.Namespace) -> Subject:
    try:
        return Subject(flags.LIB[0], flags, scored=True)
    except RuntimeError as fault:
        # If the data opens without its solutions, the fault was in those.
        subject = Subject(flags.LIB[0], flags, scored=False)
        print(f"note: answers are not judged: {fault}", file=sys.stderr)
        return subject


def report(flags: argparse.Namespace) -> None:
    if not flags.out and not flags.json:
        raise ValueError("give --out FILE.html, or --json for the numbers alone")
    wanted = " ".join(flags.only).replace(",", " ").split()
    if unknown := set(wanted) - ANALYSES.keys():
        raise ValueError(f"there is no analysis '{min(unknown)}'; there are: {', '.join(ANALYSES)}")
    if flags.limit is None and flags.sample is None:
        flags.sample = DEFAULT_SAMPLE
    subject = open_subject(flags)
    names = subject.names
    if flags.example is not None:
        size = len(subject.inference.choose(flags.limit, None))
        if not 0 <= flags.example < size:
            raise ValueError(f"--example counts from 0, and there are {size:,}")

    numbers, skipped = {}, {}
    for key in wanted or ANALYSES:
        try:
            numbers[key] = ANALYSES[key][1].measure(subject)
            print(f"Measured {key}.", file=sys.stderr)
        except Inapplicable as reason:
            if wanted:
                raise ValueError(f"'{key}' does not apply. {reason}") from None
            skipped[key] = str(reason)
    if flags.out:
        write_page(subject, numbers, skipped, flags.out)
        print(f"Wrote {flags.out}.", file=sys.stderr if flags.json else sys.stdout)
    if flags.json:
        print(json.dumps(plain({"examples": subject.indices, "roles": names} | numbers)))


def main(arguments: list[str]) -> int:
    parser = command.new_parser("report", "Analyses a solver, and writes a page of figures.")
    add = parser.add_argument
    add("LIB", nargs="+", type=Path, help="a library, and any others to compare on its weights")
    add("--out", type=command.output(".html"), metavar="FILE.html", help="the page")
    add("--json", action="store_true", help="print the numbers")
    add("--only", action="append", default=[], metavar="NAME,...", help=", ".join(ANALYSES))
    add("--example", type=int, metavar="INDEX", help="the example to follow, counted from 0")
    add(
        "--name",
        action="append",
        default=[],
        type=command.assignment,
        metavar="ROLE=NAME",
        help="say which of the program's values plays a role, such as residual=gap",
    )
    for flag, default, meaning in [
        ("--theory-examples", 8, "examples for the spectrum and the injection sweep"),
        ("--seeds", 3, "seeds for each number of flow steps"),
        ("--most-steps", 128, "flow steps double from 1 up to this"),
        ("--most-restarts", 16, "restarts double from 1 up to this"),
    ]:
        add(flag, type=command.count, default=default, metavar="N", help=f"{meaning} ({default})")
    return command.run(report, parser.parse_args(arguments))
