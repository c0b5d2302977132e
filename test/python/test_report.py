"""`loop report`: its numbers beside those of `loop eval`, and its page in a browser."""

import base64
import json
import re
import shutil
import subprocess
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
import torch
from looplang.analysis.measures import auc
from looplang.analysis.rollout import marks
from support.commands import SMALL, Run, json_lines, loop, small_run
from support.programs import Compile

from bench.libraries import ROOT

HOSTILE = "_<img src=x onerror=alert(1)>$\\frac$&\"'"
# It answers with the solution of a puzzle that has no blanks, once it has heard the input often
# enough. Nothing has its usual name, and each token's noise decides how long that takes.
LISTENER = """import std.grids, std.losses
solver listener(vocab = 11, cells = 81) {
  geometry euclidean
  option count = 4, calm = 1
  input tokens: token[cells]
  target labels: token[cells]
  let heard = one_hot(tokens, vocab)
  state h = 3 * normal([cells, vocab])
  let grid = UniformGrid(count)
  flow t, dt over grid {
    block goal = heard
    damp h = lerp(where(calm, h, 2 * h), goal, 0.5)
  }
  readout logits = h
  restarts 1 select max margin(logits)
}
"""
# Drives the slider, and leaves what it saw in the title.
PROBE = """<script>onload = () => {
  const slider = document.querySelector(".slider"), input = slider.querySelector("input");
  const frames = [...slider.querySelectorAll("img")];
  const shown = () => frames.filter(i => i.offsetWidth).map(i => i.alt);
  const first = shown();
  input.value = 1;
  input.dispatchEvent(new Event("input"));
  document.title = encodeURIComponent(JSON.stringify({
    first, second: shown(), heading: document.querySelector("h1").textContent,
    broken: [...document.images].filter(image => !image.naturalWidth).length,
    saves: [...document.querySelectorAll("a[download]")].map(a => a.href.split(";")[0]),
    fetched: performance.getEntriesByType("resource").length,
  }));
}</script>"""


def report(*words: object) -> dict:
    return json_lines(loop("report", *words, "--json", "--threads", 1, "--theory-examples", 1))[0]


@pytest.fixture(scope="module")
def run(library: Compile, tmp_path_factory: pytest.TempPathFactory) -> Run:
    run = small_run(library, tmp_path_factory.mktemp("report"))
    run.train()
    name = run.data.with_name(HOSTILE)
    library_copy = Path(shutil.copy(run.library, f"{name}.so"))
    return Run(library_copy, run.weights, Path(shutil.copy(run.data, f"{name}.csv")))


@pytest.fixture(scope="module")
def undamped(run: Run, library: Compile) -> Run:
    return run._replace(library=library(SMALL + "solver plain extends small { damp z = p }"))


@pytest.fixture(scope="module")
def numbers(run: Run, undamped: Run) -> dict:
    files = ["--weights", run.weights, "--data", run.data, "--out", run.data.with_name("page.html")]
    return report(run.library, undamped.library, *files, "--batch", 32)


def test_numbers_are_those_of_eval(numbers: dict, run: Run, undamped: Run) -> None:
    for one in (run, undamped):
        scores, row = one.evaluate(), numbers["comparison"][str(one.library)]
        assert row["evaluations"] == pytest.approx(scores["mean_iterations"])
        assert {name: group["examples"] for name, group in row["status"].items()} == scores[
            "status"
        ]
    ends = torch.tensor(numbers["halting"]["iterations"])
    running = [(ends >= n).float().mean().item() for n in numbers["dynamics"]["iterations"]]
    assert numbers["dynamics"]["running"] == pytest.approx(running)
    assert numbers["dynamics"]["quantiles"]["norm"][1][-1] == pytest.approx(1, abs=1e-5)
    assert numbers["training"]["loss"]["step"] == list(range(1, 9))
    example = numbers["example"]
    answer = "".join(str(max(token - 1, 0)) for token in example["decoded"][-1])
    assert answer == run.solve()[example["example"]]["answer"]


def test_names_stay_text_in_figures(numbers: dict, run: Run) -> None:
    page = run.data.with_name("page.html").read_text()
    (figure,) = re.findall(r'base64,([^"]+)" alt="The share of examples that each library', page)
    assert str(run.library) in ElementTree.fromstring(base64.b64decode(figure)).itertext()
    assert "<img src=x" not in page


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_page_in_a_browser(numbers: dict, run: Run, tmp_path: Path) -> None:
    page = tmp_path / "page.html"
    page.write_text(run.data.with_name("page.html").read_text() + PROBE)
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    flags = ["--headless", "--no-sandbox", "--disable-gpu", f"--user-data-dir={tmp_path}", *offline]
    dom = subprocess.run(
        ["chromium", *flags, "--dump-dom", page.as_uri()],
        capture_output=True,
        text=True,
        timeout=300,
    ).stdout
    seen = json.loads(unquote(re.search("<title>(.*?)</title>", dom)[1]))
    assert seen["first"] == ["iteration 1"] and seen["second"] == ["iteration 2"]
    assert seen["heading"] == f"{HOSTILE}.so"
    assert seen["broken"] == seen["fetched"] == 0
    assert set(seen["saves"]) == {"data:image/svg+xml", "data:application/pdf"}


def test_flow_with_names_of_its_own(library: Compile, tmp_path: Path) -> None:
    listener, data = library(LISTENER), tmp_path / "full.csv"
    loop("data", "sudoku", "--count", 12, "--givens", 81, "--out", data)
    roles = ["--name", "steps=count", "--name", "retraction=calm", "--set", "restarts=3"]
    more = ["--most-steps", 8, "--most-restarts", 4, "--out", tmp_path / "page.html"]
    numbers = report(listener, "--data", data, *roles, *more)
    assert (numbers["roles"]["state"], numbers["roles"]["input"]) == ("h", "goal")
    assert (
        "spectrum" not in numbers and "A flow has no fixed" in (tmp_path / "page.html").read_text()
    )

    def scores(*flags: object) -> dict:
        return json_lines(loop("eval", listener, "--data", data, "--json", *flags))[0]

    by_seed = [scores("--seed", seed)["exact_accuracy"] for seed in range(3)]
    assert numbers["steps"]["accuracy"] == [[0] * 3, [0] * 3, by_seed, [1] * 3]
    assert 0 < sum(by_seed) < 3
    assert numbers["dynamics"]["accuracy"][-1] == pytest.approx(by_seed[0])
    four = scores("--set", "restarts=4")
    assert numbers["restarts"]["selected"][-1] == four["exact_accuracy"]
    assert numbers["restarts"]["passed"][-1] == four["pass_at_k"]
    assert (
        numbers["retraction"]["with"]["norm"][-1] < 2 < numbers["retraction"]["without"]["norm"][-1]
    )
    assert numbers["angles"]["auc_wrong_cell"] > 0.9


def test_maze(library: Compile, tmp_path: Path) -> None:
    listener, data = library(LISTENER, "-D", "cells=900", "-D", "vocab=6"), tmp_path / "mazes.csv"
    loop("data", "maze", "--count", 2, "--out", data)
    flags = ["--only", "angles,example", "--set", "count=9", "--out", tmp_path / "page.html"]
    numbers = report(listener, "--data", data, *flags)
    assert list(numbers["angles"]["classes"]) == ["wall", "free", "start", "goal", "path"]
    assert numbers["example"]["decoded"][-1] == numbers["example"]["tokens"]


def test_reachability_spreads_a_hop_a_step(library: Compile, tmp_path: Path) -> None:
    data = tmp_path / "graphs.json"
    loop("data", "prosqa", "--count", 4, "--out", data)
    flags = ["--only", "hops", "--out", tmp_path / "page.html"]
    hops = report(library(ROOT / "stdlib/reachability.loop"), "--data", data, *flags)["hops"]
    assert len(hops["by_hop"]) > 3 and not any(hops["unreachable"])
    for hop, logits in enumerate(hops["by_hop"]):
        assert [logit > 0 for logit in logits] == [step >= hop for step in hops["steps"]]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--only", "steps"], "not a flow"),
        (["--name", "residual=gap"], "no value 'gap'"),
        (["--example", 70], "there are 70"),
    ],
)
def test_refusals(flags: list[object], message: str, run: Run) -> None:
    assert message in run.command("report", "--data", run.data, "--json", *flags, status=1)


def test_auc_counts_pairs() -> None:
    scores, positive = torch.randint(5, [60]).float(), torch.rand(60) < 0.3
    gaps = scores[positive][:, None] - scores[~positive]
    assert auc(scores, positive) == pytest.approx((gaps.sign().mean().item() + 1) / 2)


def test_marks_rise_to_the_last() -> None:
    for last in [*range(1, 100), 35000]:
        chosen = marks(last, 32)
        assert chosen == sorted(set(chosen)) and chosen[-1] == last and len(chosen) == min(last, 32)
