# ruff: noqa: F821 (lit defines `config` and `lit_config`)
"""Runs the front end's and the compiler's tests. FileCheck and ptxas come from PATH."""

import os
from pathlib import Path

import lit.formats

build = Path(lit_config.params["build"])
root = Path(__file__).parent.parent

config.name = "loop"
config.test_format = lit.formats.ShTest()
config.suffixes = [".loop", ".mlir"]
config.excludes = ["Inputs", "data", "parity", "python", "runtime", "simulator"]
config.test_source_root = str(root / "test")
config.test_exec_root = str(build / "test")
config.environment["PATH"] = f"{build / 'bin'}{os.pathsep}{os.environ['PATH']}"
config.substitutions.append(("%root", str(root)))
config.substitutions.append(("%loopc", str(build / "bin" / "loopc")))
