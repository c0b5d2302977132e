"""Trains small models, tests the papers' findings on them, and writes docs/findings.md.

The folder that it is given keeps each finished piece of work, so that it can resume.
"""

import base64
import json
import os
import re
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

ROOT = Path(__file__).parent.parent
TRAINING_PUZZLES, TEST_PUZZLES = 5000, 1000
HARD, MEDIUM, EASY = 30, 36, 44  # Givens.
SOLVERS = {"Undamped": "undamped", "Anderson": "anderson", "Broyden": "broyden"}


class Model(NamedTuple):
    example: str
    givens: int
    sizes: tuple[str, ...] = ()
    options: tuple[str, ...] = ()


MODELS = {
    "SFPRM": Model("sudoku", HARD, sizes=("-D", "positions=box_angles")),
    "FPRM": Model("sudoku_fprm", HARD),
    "UFM": Model("sudoku_ufm", EASY),
    "UFM without retraction": Model("sudoku_ufm", EASY, options=("--set", "retraction=0")),
    "FLM": Model("sudoku_flm", EASY),
    "S-FLM": Model("sudoku_sflm", EASY),
}


def run(*words: object) -> tuple[str, float]:
    """The command's output, and its seconds of CPU time."""
    with subprocess.Popen(list(map(str, words)), stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"error: {' '.join(map(str, words))} failed")
    return output, usage.ru_utime + usage.ru_stime


def kept(name: str, *words: object) -> dict[str, Any]:
    """Runs a command on one thread, unless it has already run to its end."""
    record = Path(f"{name}.json")
    if not record.exists():
        output, seconds = run(*words, "--threads", 1, "--device", "cpu")
        numbers = json.loads(output) if "--json" in words else {}
        record.write_text(json.dumps(numbers | {"seconds": seconds}))
    return json.loads(record.read_text())


def report(name: str, givens: int, analyses: str, *more: object) -> dict[str, Any]:
    inputs = ["--weights", name, "--data", f"test{givens}.csv", "--limit", TEST_PUZZLES]
    outputs = ["--only", analyses, "--json", "--out", f"{name}-{givens}.html"]
    return kept(f"{name}-{givens}", "loop", "report", f"{name}.so", *more, *inputs, *outputs)


def study(name: str) -> dict[str, Any]:
    model = MODELS[name]
    run("loopc", ROOT / f"examples/{model.example}.loop", *model.sizes, "-o", f"{name}.so")
    data = ["--data", f"train{model.givens}.csv", "--out", name, *model.options]
    found = kept(name, "loop", "train", f"{name}.so", *data)
    found["info"] = json.loads(run("loop", "info", f"{name}.so", "--json")[0])
    if name == "SFPRM":
        source = ROOT / "examples/sudoku_solvers.loop"
        for solver in SOLVERS.values():
            run("loopc", source, *model.sizes, "--solver", solver, "-o", f"{solver}.so")
        others = [f"{solver}.so" for solver in SOLVERS.values()]
        analyses = "halting,comparison,example,angles,spectrum,injection"
        return found | {"hard": report(name, HARD, analyses, *others, "--theory-examples", 16)}
    if name == "FPRM":
        return found | {"hard": report(name, HARD, "halting,angles")}
    if name == "UFM without retraction":
        return found | {"medium": report(name, MEDIUM, "retraction", "--sample", 500)}
    if name == "UFM":
        found["medium"] = report(name, MEDIUM, "retraction,restarts", "--sample", 500)
    return found | {"easy": report(name, EASY, "steps", "--sample", 200, "--most-steps", 64)}


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    os.chdir(folder)
    for givens in (HARD, MEDIUM, EASY):
        for seed, (use, count) in enumerate(
            {"train": TRAINING_PUZZLES, "test": TEST_PUZZLES}.items()
        ):
            flags = ["--count", count, "--givens", givens, "--seed", 2 * givens + seed]
            run("loop", "data", "sudoku", *flags, "--out", f"{use}{givens}.csv")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        found = dict(zip(MODELS, pool.map(study, MODELS), strict=True))

    environment = jinja2.Environment(
        trim_blocks=True, keep_trailing_newline=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["percent"] = lambda share: "–" if share is None else f"{100 * share:.1f}"
    environment.filters["fixed"] = lambda x, places=0: "–" if x is None else f"{x:,.{places}f}"
    environment.filters["mean"] = statistics.mean
    template = environment.from_string((ROOT / "tools/findings.md.jinja").read_text())
    (ROOT / "docs/findings.md").write_text(template.render(globals(), found=found))

    page = Path(f"SFPRM-{HARD}.html").read_text()
    (picture,) = re.findall(r'base64,([^"]+)" alt="The same example', page)
    (ROOT / "docs/example.svg").write_bytes(base64.b64decode(picture))


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
