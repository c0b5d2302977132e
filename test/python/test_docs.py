"""The manual's programs compile, and its generated pages are current."""

import re
import shutil
import subprocess
from pathlib import Path
from types import ModuleType

import pytest

from bench.libraries import ROOT, compile_library
from tools import ir_reference, stdlib_reference

SNIPPET = re.compile(r"^```loop\n(.*?)^```", re.MULTILINE | re.DOTALL)
SOLVER = re.compile(r"^solver (\w+)", re.MULTILINE)
FILE_NAME = re.compile(r"# (\w+\.loop)\n")
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    if SNIPPET.search(page.read_text())
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_snippets_compile(page: Path, tmp_path: Path) -> None:
    """One that begins with a file's name is saved under it, beside the examples."""
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)
    for snippet in SNIPPET.findall(page.read_text()):
        named = FILE_NAME.match(snippet)
        source = tmp_path / (named[1] if named else "snippet.loop")
        source.write_text(snippet)
        solvers = SOLVER.findall(snippet)
        assert solvers, f"a snippet must hold a solver, or nothing checks it:\n{snippet}"
        for solver in solvers:
            compile_library(source, tmp_path / "snippet.so", "--solver", solver)


@pytest.mark.parametrize("reference", [ir_reference, stdlib_reference], ids=["ir", "stdlib"])
def test_reference_is_current(reference: ModuleType) -> None:
    assert reference.PAGE.read_text() == reference.render(), "run ./dev docs"


def test_shipped_solvers_give_no_warning() -> None:
    for source in [*ROOT.glob("stdlib/*.loop"), *ROOT.glob("examples/**/*.loop")]:
        for solver in SOLVER.findall(source.read_text()):
            command = ["loopc", source, "--solver", solver, "--emit=checked"]
            assert subprocess.run(command, capture_output=True, text=True).stderr == ""


def test_every_definition_has_a_doc_comment() -> None:
    for name, (about, entries) in stdlib_reference.read_stdlib().items():
        assert about and entries, name
        assert not [entry.name for entry in entries if not entry.doc]


# Each run is cut short. What `./dev` does has tests of its own.
PRELUDE = """
loop() {
  case $1 in
    train) command loop "$@" --steps 2 --batch 2 ;;
    eval | report) command loop "$@" --limit 2 --set cap=3 ;;
    bench) command loop "$@" --seconds 0 --batch 1 ;;
    *) command loop "$@" ;;
  esac
}
loopc examples/sudoku.loop
cp sudoku.so fused.so && cp sudoku.so unfused.so
loop data sudoku --count 1000 --givens 30 --seed 1 --out train.csv
loop data sudoku --count 500 --givens 36 --seed 2 --out test.csv
loop train sudoku.so --data train.csv --out run
"""


def test_commands_run(tmp_path: Path) -> None:
    """Those of the pages that need no download, installation or GPU."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    pages = ["tutorial", "commands", "analysis", "compiler", "data"]
    text = "".join((ROOT / f"docs/{name}.md").read_text() for name in pages)
    for snippet in SNIPPET.findall(text):
        if named := FILE_NAME.match(snippet):
            (tmp_path / named[1]).write_text(snippet)
    blocks = re.findall(r"(?ms)^```sh\n(.*?)^```", text)
    script = PRELUDE + re.sub(r"(?m)^\./dev .*", "", "".join(blocks))
    done = subprocess.run(
        ["bash", "-exo", "pipefail", "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "report.html").exists() and (tmp_path / "bold/run.json").exists()
