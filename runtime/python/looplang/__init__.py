"""Runs compiled loop programs from Python."""

# Loads LibTorch, which the `_runtime` extension links against.
import torch  # noqa: F401
