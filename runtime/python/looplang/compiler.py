"""Runs `loopc`."""

import os
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path

from looplang.solver import PathLike, Solver

type Size = bool | int | float | str


class CompileError(Exception):
    """Its message is the compiler's whole diagnostic."""


def find_loopc() -> str:
    if found := shutil.which("loopc", path=sysconfig.get_path("scripts")) or shutil.which("loopc"):
        return found
    raise CompileError(
        "there is no `loopc` beside this Python or on PATH. Install loop where MLIR is present, as "
        "docs/install.md describes, and put its bin folder on PATH; or compile on another machine, "
        "and give the library to looplang.load"
    )


def compile(
    program: PathLike, /, *, solver: str | None = None, seed: int = 0, **sizes: Size
) -> Solver:
    """Compiles a .loop file, or the text of one, whose imports are then from the current folder.

    A size that is a string is source, as after `loopc -D`. The default solver is the file's last.
    """
    is_text = isinstance(program, str) and ("{" in program or "\n" in program)
    flags = [f"--solver={solver}"] if solver else []
    flags += [
        f"-D={name}={str(value).lower() if isinstance(value, bool) else value}"
        for name, value in sizes.items()
    ]
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "solver.so")
        finished = subprocess.run(
            [find_loopc(), *flags, "-o", library, "--", "-" if is_text else program],
            input=os.fspath(program).encode() if is_text else b"",
            capture_output=True,
        )
        if finished.returncode != 0:
            raise CompileError(finished.stderr.decode(errors="replace").rstrip())
        return Solver(library, seed)
