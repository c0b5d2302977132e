"""Moves PyTorch's f32 matmuls from MKL to oneDNN, which is twice as fast on some AMD CPUs.

The only public switch is the one that lets oneDNN compute f32 matmuls in bf16. oneDNN takes that
liberty on some CPUs alone, so the switch is used only where a product keeps f32's accuracy.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

F32_ERROR = 1e-5
"""A bound on a product's relative error, which is about 2e-7 in f32 and 2e-3 in bf16."""


@contextmanager
def onednn_matmuls() -> Iterator[None]:
    matmul = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    before, matmul.fp32_precision = matmul.fp32_precision, "bf16"
    try:
        yield
    finally:
        matmul.fp32_precision = before


def onednn_keeps_f32() -> bool:
    x = torch.randn(512, 512, generator=torch.Generator().manual_seed(0))
    with onednn_matmuls():
        product = x @ x
    exact = x.double() @ x.double()
    return bool((product - exact).norm() < F32_ERROR * exact.norm())
