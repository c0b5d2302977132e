"""Compiled loop solvers as PyTorch modules. docs/python.md is the guide."""

from looplang import _libtorch  # noqa: F401 (first, as the others need what it loads)
from looplang.compiler import CompileError, compile
from looplang.result import Result, State
from looplang.solver import Solver, load

__all__ = ["CompileError", "Result", "Solver", "State", "compile", "load"]
