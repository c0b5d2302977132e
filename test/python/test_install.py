"""`cmake --install` of this build, used from outside it. `./dev check-install` does the rest."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from bench.libraries import ROOT
from bench.plan import read_plan

BUILD = Path(shutil.which("loopc") or "").parent.parent
PROJECT = """
cmake_minimum_required(VERSION 3.25)
project(user CXX)
find_package(loop REQUIRED)
loop_compile(model "my solvers/main.loop" SOLVER first CPU x86-64-v3 SIZES d=16)
add_executable(user user.cpp)
target_link_libraries(user PRIVATE loop::loop)
"""
PROGRAM = """
#include <loop/Solver.h>
#include <cstdio>
int main() { std::puts(loop::Solver("build/model.so").name().c_str()); }
"""
SOLVERS = """
import rate
solver first(d = 8) {
  input x: float[d]
  state z = x
  iterate at most 2 { z = rate * z }
  readout y = z
}
solver second extends first {}
"""


def run(*command: str | Path, cwd: Path | None = None, **variables: str) -> str:
    environment = os.environ | {"PYTHONPATH": ""} | variables
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Moved after it is installed, so that nothing in it can lean on its own path."""
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def test_cmake_package(prefix: Path, tmp_path: Path) -> None:
    (tmp_path / "my solvers").mkdir()
    (tmp_path / "my solvers/main.loop").write_text(SOLVERS)
    (imported := tmp_path / "my solvers/rate.loop").write_text("let rate = 0.5")
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    (tmp_path / "user.cpp").write_text(PROGRAM)
    run("cmake", "-B", "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path)

    def compiles() -> bool:
        return "Compiling the solver" in run("cmake", "--build", tmp_path / "build")

    assert compiles()
    assert run("build/user", cwd=tmp_path) == "first\n"
    plan = read_plan(tmp_path / "build/model.so")
    assert (plan["cpu"], plan["sizes"]) == ("x86-64-v3", {"d": "16"})
    assert not compiles()
    imported.write_text("let rate = 0.25")
    assert compiles()


def test_nothing_points_into_the_checkout(prefix: Path) -> None:
    binaries = [*prefix.glob("bin/*"), *prefix.rglob("*.so")]
    assert len(binaries) == 4
    texts = [run("readelf", "--dynamic", binary) for binary in binaries]
    texts += [path.read_text() for path in prefix.rglob("*.cmake")]
    assert not [text for text in texts if f"{ROOT}/" in text or f"{BUILD}/" in text]


def test_command_finds_python_with_no_environment(prefix: Path) -> None:
    assert "usage: loop import" in run(prefix / "bin/loop", "import", "--help", PATH="")


def test_another_pytorch_is_refused() -> None:
    program = "import torch; torch.__version__ = '9.0.0'; import looplang"
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert re.search(r"ImportError: .* built against PyTorch 2\..* this is 9\.0\.0", result.stderr)


OLD_LIBSTDCXX = """
import sys
class Loader:
    def find_spec(name, *_):
        if name == "looplang._runtime":
            raise ImportError("/lib/libstdc++.so.6: version `CXXABI_1.3.15' not found")
sys.meta_path.insert(0, Loader)
import looplang
"""


def test_an_old_libstdcxx_is_explained() -> None:
    result = subprocess.run([sys.executable, "-c", OLD_LIBSTDCXX], capture_output=True, text=True)
    assert f"export LD_LIBRARY_PATH={sys.prefix}/lib" in result.stderr


@pytest.mark.parametrize("file", ["conda/recipe.yaml", "editors/vscode/package.json"])
def test_versions_agree(file: str) -> None:
    (version,) = re.findall(r'\bversion"?: "?([\d.]+)', (ROOT / file).read_text())
    assert run("loopc", "--version") == f"loopc {version}\n"
