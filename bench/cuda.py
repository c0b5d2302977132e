"""CUDA graphs and memory accounting for the rivals."""

import gc

import torch

from bench.timing import Work

WARM_UP_CALLS = 2


def replayed(work: Work) -> Work:
    """Captures all of `work` in one graph: fewer launches than with mode="reduce-overhead"."""
    # Each stream has its own pool of cached memory, and a large batch has no room for two.
    release_memory()
    stream = torch.cuda.Stream()
    with torch.cuda.stream(stream):
        for _ in range(WARM_UP_CALLS):
            work()
    release_memory()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        work()

    def replay() -> Work:
        graph.replay()
        return work  # It owns the tensors that the graph reads, so it must live as long.

    return replay


def release_memory() -> int:
    """Gives back what no tensor or graph holds, and restarts the peak. Returns the bytes left."""
    gc.collect()
    torch.cuda.synchronize()
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    return torch.cuda.memory_reserved()
