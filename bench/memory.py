"""Peak memory on a CPU, each figure from a process of its own. Linux and glibc only."""

import ctypes
import gc
import multiprocessing
import re
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from looplang import _runtime as runtime

from bench.timing import Work

M_MMAP_THRESHOLD = -3
MAPPED_BYTES = 2**14
"""malloc gives a larger block back as soon as it is freed, so that pages track what is in use."""

type Entry = Callable[[], Work]
"""Makes a rival, and warms it up."""


def status_bytes(field: str) -> int:
    (kibibytes,) = re.findall(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return 1024 * int(kibibytes)


def settled_bytes() -> int:
    """What the process holds, without garbage and without the code of its libraries."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    return status_bytes("RssAnon")


def measure(prepare: Callable[[], Entry], compiles: bool, threads: int) -> int:
    ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, MAPPED_BYTES)
    runtime.set_threads(threads)
    enter = prepare()
    before = settled_bytes()
    work = enter()
    settled_bytes()
    Path("/proc/self/clear_refs").write_text("5")  # Restarts the peak.
    work()
    peak = status_bytes("VmHWM") - status_bytes("RssFile") - status_bytes("RssShmem")
    del work
    return peak - (settled_bytes() if compiles else before)


def peak_bytes(prepare: Callable[[], Entry], compiles: bool = False) -> int:
    """The most that a warm rival holds while it works, beyond LibTorch and what `prepare` makes.

    If it `compiles`, all that outlives it is taken for the compiler's, and left out too.
    """
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
        return child.submit(measure, prepare, compiles, runtime.threads()).result()
