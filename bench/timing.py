"""Times rivals side by side."""

import statistics
import time
from collections.abc import Callable

type Work = Callable[[], object]

SAMPLE_SECONDS = 0.1


def seconds_per_call(work: Work, calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        work()
    return (time.perf_counter() - start) / calls


def median_seconds(rivals: dict[str, Work], repeats: int) -> dict[str, float]:
    """Rivals take turns, so that a change in the machine's speed falls on all alike."""
    calls = {}
    for name, work in rivals.items():
        work()
        calls[name] = max(1, round(SAMPLE_SECONDS / seconds_per_call(work, 1)))
    samples: dict[str, list[float]] = {name: [] for name in rivals}
    for _ in range(repeats):
        for name, work in rivals.items():
            samples[name].append(seconds_per_call(work, calls[name]))
    return {name: statistics.median(times) for name, times in samples.items()}
