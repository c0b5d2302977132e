"""`dev bundle` packs what an offline host needs, and its run reports each part. Builds nothing."""

import random
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from support.reference_cases import REFERENCE, SFPRM_CASES

from bench.libraries import BUILDS, ROOT, Libraries
from bench.plan import read_plan
from bench.rows import BUNDLED, DEMO
from cluster import layout, pack

CASES = ["--parity", str(REFERENCE), SFPRM_CASES[0].stem] if SFPRM_CASES else []


@pytest.fixture(scope="module")
def archive(tmp_path_factory: pytest.TempPathFactory) -> Path:
    out = tmp_path_factory.mktemp("bundle") / "loop.tar.gz"
    pack.main(["--out", str(out), "--data", str(ROOT / "examples/puzzles.txt"), *CASES])
    return out


@pytest.fixture(scope="module")
def bundle(archive: Path) -> Path:
    with tarfile.open(archive) as tar:
        tar.extractall(archive.parent, filter="data")
    return archive.parent / layout.NAME


def run(bundle: Path, *arguments: str) -> tuple[int, str]:
    """The exit status and the report. The runtime is the one that the tests use."""
    command = [sys.executable, "-m", "cluster", "--device=cpu", *arguments]
    return subprocess.run(command, cwd=bundle).returncode, (bundle / "report.md").read_text()


def test_contents(archive: Path, bundle: Path) -> None:
    assert archive.stat().st_size < 50e6
    for name in [
        "CMakeLists.txt",
        "abi/library.h",
        "cmake/FindLibTorch.cmake",
        "runtime/CMakeLists.txt",
        "data/puzzles.txt",
        "third_party/include/CLI/CLI.hpp",
        "third_party/include/miniz/miniz.h",
        "third_party/include/nlohmann/json.hpp",
        "third_party/lib/libminiz.so.3",
        "third_party/python/safetensors/torch.py",
    ]:
        assert (bundle / name).is_file()
    licensed = {path.parent.name for path in (bundle / layout.LICENCES).glob("*/PACKAGE")}
    assert licensed == {"cli11", "miniz", "nlohmann_json", "safetensors"}
    assert not (bundle / "compiler").exists()


def test_libraries_are_portable(bundle: Path) -> None:
    libraries = Libraries(bundle / layout.LIBRARIES, compiled_ahead=True)
    for subject in BUNDLED:
        for build in BUILDS:
            assert read_plan(subject.library(libraries, build))["cpu"] == "x86-64-v3"
    with pytest.raises(RuntimeError, match="not compiled ahead"):
        libraries.get(ROOT / DEMO.source, "-D", "d=32")


@pytest.mark.skipif(not CASES, reason="no reference cases")
def test_failed_part_stops_no_other(bundle: Path) -> None:
    status, report = run(bundle, "parity", "demo", "sanitizer", "--demo-steps=-1")
    assert status == 1
    assert "| parity | passed |" in report and f"ok   {SFPRM_CASES[0].stem}" in report
    assert "| demo | failed with status" in report
    assert "| sanitizer | skipped" in report


def test_part_runs_out_of_time(bundle: Path) -> None:
    status, report = run(bundle, "train", "--minutes=0")
    assert status == 1 and "| train | ran out of time |" in report


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["--parity", "."], "no case"), (["--data", "absent.csv"], "absent.csv")],
)
def test_missing_input_is_refused(
    arguments: list[str], cause: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match=cause):
        pack.main(["--out", "loop.tar.gz", *arguments])
    assert not list(tmp_path.iterdir())


def test_oversized_bundle_is_refused(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(pack, "BUNDLED", [])
    (tmp_path / "noise").write_bytes(random.randbytes(pack.SIZE_LIMIT))
    with pytest.raises(SystemExit, match="the limit is 50 MB"):
        pack.main(["--out", str(tmp_path / "loop.tar.gz"), "--data", str(tmp_path / "noise")])
    assert not (tmp_path / "loop.tar.gz").exists()
