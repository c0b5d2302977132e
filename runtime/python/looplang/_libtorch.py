"""Loads the LibTorch that `_runtime` links. Any other could crash it, so that is refused."""

from pathlib import Path

import torch

BUILT_AGAINST = Path(__file__).with_name("torch-version.txt").read_text()

if str(torch.__version__) != BUILT_AGAINST:
    raise ImportError(
        f"looplang was built against PyTorch {BUILT_AGAINST}, and this is {torch.__version__}. "
        "Build it again, from its checkout or git URL: "
        "pip install --force-reinstall --no-deps --no-cache-dir SOURCE"
    )
