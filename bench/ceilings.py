"""The work that shows how fast a device can multiply and copy."""

from functools import partial
from typing import NamedTuple

import torch
import torch.nn.functional as F

from bench.target import Target
from bench.timing import Work, best_seconds

COPIED_BYTES = 2**30
"""Far more than any cache."""


class Ceiling(NamedTuple):
    amount: int
    """Of operations or bytes, in one call."""
    ways: list[Work]

    def rate(self, repeats: int) -> float:
        return self.amount / best_seconds({"ceiling": self.ways}, repeats)["ceiling"]


def large_matmul(target: Target) -> Ceiling:
    """On a CPU, in both of PyTorch's libraries."""
    side = 8192 if target.is_gpu else 2048
    left, right, product = torch.randn(
        3, side, side, dtype=target.matmul_dtype, device=target.device
    )
    ways: list[Work] = [partial(torch.mm, left, right, out=product)]
    if not target.is_gpu and torch.backends.mkldnn.is_available():
        ways.append(partial(F.linear, left.to_mkldnn(), right.to_mkldnn()))
    return Ceiling(2 * side**3, ways)


def large_copy(target: Target) -> Ceiling:
    """Counts the bytes read and the bytes written."""
    source = torch.rand(COPIED_BYTES // 4, device=target.device)
    return Ceiling(2 * COPIED_BYTES, [partial(torch.empty_like(source).copy_, source)])
