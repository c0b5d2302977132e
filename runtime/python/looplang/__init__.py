"""Compiled loop solvers as PyTorch modules. docs/python.md is the guide."""

import torch  # noqa: F401 (it loads LibTorch, which the runtime links)

from looplang.compiler import CompileError, compile
from looplang.result import Result, State
from looplang.solver import Solver, load

__all__ = ["CompileError", "Result", "Solver", "State", "compile", "load"]
