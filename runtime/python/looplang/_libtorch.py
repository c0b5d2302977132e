"""Loads `_runtime` and the LibTorch that it links. Any other could crash it, so is refused."""

import importlib
import sys
from pathlib import Path

import torch

BUILT_AGAINST = Path(__file__).with_name("torch-version.txt").read_text()

if str(torch.__version__) != BUILT_AGAINST:
    raise ImportError(
        f"looplang was built against PyTorch {BUILT_AGAINST}, and this is {torch.__version__}. "
        "Build it again, from its checkout or git URL: "
        "pip install --force-reinstall --no-deps --no-cache-dir SOURCE"
    )

try:
    importlib.import_module("looplang._runtime")
except ImportError as error:
    if "libstdc++" not in str(error):
        raise
    raise ImportError(
        "looplang was built by a newer compiler than the libstdc++ that PyTorch loaded, as happens "
        "with conda's compiler and pip's PyTorch. Build it again with CXX=/usr/bin/g++, or run: "
        f"export LD_LIBRARY_PATH={sys.prefix}/lib:$LD_LIBRARY_PATH"
    ) from error
