"""Times rivals side by side."""

import statistics
import time
from collections.abc import Callable

import torch

type Work = Callable[[], object]

SAMPLE_SECONDS = 0.1
LEAST_TURNS = 3
ENOUGH_SECONDS = 10
"""Slow work stops taking turns after this long."""


def clock() -> float:
    """The time at which all the work queued so far has ended."""
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter()


def seconds_per_call(work: Work, calls: int) -> float:
    start = clock()
    for _ in range(calls):
        work()
    return (clock() - start) / calls


def median_seconds[Name](rivals: dict[Name, Work], repeats: int) -> dict[Name, float]:
    """Rivals take turns, so that a change in the machine's speed falls on all alike."""
    calls = {}
    for name, work in rivals.items():
        seconds = seconds_per_call(work, 1)
        if seconds < 5 * SAMPLE_SECONDS:  # A first call may be slow for being the first.
            seconds = seconds_per_call(work, 1)
        calls[name] = max(1, round(SAMPLE_SECONDS / seconds))
    samples: dict[Name, list[float]] = {name: [] for name in rivals}
    deadline = clock() + ENOUGH_SECONDS
    for turn in range(repeats):
        if turn >= LEAST_TURNS and clock() > deadline:
            break
        for name, work in rivals.items():
            samples[name].append(seconds_per_call(work, calls[name]))
    return {name: statistics.median(times) for name, times in samples.items()}


def best_seconds(ways: dict[str, list[Work]], repeats: int) -> dict[str, float]:
    """For each rival, the median time of the fastest of its ways to do the work."""
    turns = {(name, i): work for name, works in ways.items() for i, work in enumerate(works)}
    seconds = median_seconds(turns, repeats)
    return {name: min(seconds[name, i] for i in range(len(works))) for name, works in ways.items()}
