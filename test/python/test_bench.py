"""The benchmark's command, its schedulers and its measure of memory. Nothing here is timed."""

from functools import partial
from pathlib import Path

import pytest
import torch
from looplang import _runtime as runtime
from support.oracles import configure

from bench.__main__ import keep_libraries, main
from bench.cpu_table import CpuTable
from bench.libraries import Libraries
from bench.memory import Entry, peak_bytes
from bench.peers.load import peer_of
from bench.plan import read_plan
from bench.rows import CPU_ROWS, DEMO, GPU_ROWS, Row
from bench.schedulers import Schedulers
from bench.target import Target
from bench.training import random_batch, random_points
from cluster.parts import PARTS, Settings

TINY = DEMO.resize("tiny", cells=9, d=16, heads=2, hidden=8, layers=1)
MEBIBYTE = 2**20


@pytest.fixture(scope="module")
def libraries(tmp_path_factory: pytest.TempPathFactory) -> Libraries:
    return Libraries(tmp_path_factory.mktemp("bench"))


@pytest.mark.parametrize(
    ("patterns", "names"),
    [
        (["fprm-small-iterate-1"], ["fprm-small-iterate-1"]),
        (["maze-train", "odd-train"], ["sfprm-odd-train-16", "sfprm-maze-train-2"]),
        (["trm-*-4"], ["trm-published-train-4"]),
    ],
)
def test_rows_are_chosen(
    patterns: list[str], names: list[str], capsys: pytest.CaptureFixture
) -> None:
    assert main([*patterns, "--list"]) == 0
    assert capsys.readouterr().out.split() == names


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["prm"], "no row matches 'prm'"),
        (["--precision=bf16"], "f32 only"),
        (["--solve", "--device=cuda"], "CPU only"),
        (["--quick", "--weights=run"], "are for --solve"),
        (["--quick", "--solve"], "not allowed with"),
    ],
)
def test_misuse_is_refused(words: list[str], cause: str, capsys: pytest.CaptureFixture) -> None:
    with pytest.raises(SystemExit):
        main(words)
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("part", ["geodesic", "iterate", "train"])
def test_bundle_names_rows(part: str, device: str, capsys: pytest.CaptureFixture) -> None:
    ((_, _, _, *words),) = PARTS[part].commands(Settings(device, "f32", 1, None, Path()))
    assert main([*map(str, words), "--list"]) == 0
    rows = {
        row.name for row in (GPU_ROWS if device == "cuda" else CPU_ROWS) if row.matches("sfprm")
    }
    assert set(capsys.readouterr().out.split()) <= rows


def test_libraries_are_kept(libraries: Libraries, tmp_path: Path) -> None:
    (tmp_path / "tiny.so").write_text("stale")
    keep_libraries(CpuTable(Target("cpu", "f32"), libraries, 1), [Row(TINY, "train", 1)], tmp_path)
    fused = {path.name: read_plan(path)["fused"] for path in tmp_path.iterdir()}
    assert fused == {"tiny.so": True, "tiny-unfused.so": False}


def test_schedulers_answer_as_loop_does(libraries: Libraries) -> None:
    count, width, cap = 23, 5, 12
    model = runtime.Model(TINY.library(libraries, "fused"))
    configure(model, cap=cap, tolerance=0.03)
    batch, z = random_batch(TINY.sizes, count), random_points(TINY.sizes, count)
    solution = runtime.solve(model, batch._asdict(), {"z": z})
    assert set(solution.status) == {"converged", "capped"}

    schedulers = Schedulers(peer_of(model, TINY.sizes), batch, z, compiled=False)
    dropping, waiting = schedulers.dropping(width), schedulers.waiting(width)
    for answers in (dropping, waiting, schedulers.dropping(2 * count)):
        assert torch.equal(answers.tokens, solution.readouts["logits"].argmax(-1))
    assert dropping.iterations == sum(solution.iterations)
    batches = torch.tensor(solution.iterations).split(width)
    assert waiting.iterations == sum(len(part) * part.max() for part in batches)


def hoarder(held: int, passing: int) -> Entry:
    def enter() -> partial:
        torch.ones(4 * passing, dtype=torch.uint8)  # As compiling might.
        kept = torch.ones(held, dtype=torch.uint8)
        return partial(kept.new_ones, passing)

    return enter


def test_peak_is_of_warm_work() -> None:
    peak = peak_bytes(partial(hoarder, 30 * MEBIBYTE, 50 * MEBIBYTE))
    assert peak == pytest.approx(80 * MEBIBYTE, abs=4 * MEBIBYTE)
