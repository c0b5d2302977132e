"""Runs a command as one of the processes that torchrun has started."""

import argparse
import os

import torch
import torch.distributed as dist

from looplang import _runtime


def all_gather(own: torch.Tensor) -> torch.Tensor:
    stacked = own.new_empty(dist.get_world_size(), *own.shape)
    dist.all_gather(list(stacked), own)
    return stacked


def uses_gpus(arguments: list[str]) -> bool:
    parser = argparse.ArgumentParser(prog="loop", add_help=False, allow_abbrev=False)
    parser.add_argument("--device", nargs="?")
    return parser.parse_known_args(arguments)[0].device != "cpu" and torch.cuda.is_available()


def run(arguments: list[str]) -> int:
    """Gradients on a GPU go by NCCL, and everything else by Gloo."""
    has_gpus = uses_gpus(arguments)
    if has_gpus:
        torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)))
    dist.init_process_group("cpu:gloo,cuda:nccl" if has_gpus else "gloo")
    peers = _runtime.Peers(dist.get_rank(), dist.get_world_size(), dist.all_reduce, all_gather)
    status = _runtime.run_command(arguments, peers)
    if status == 1:
        # An orderly end would wait for the peers, which may be waiting for this process.
        os._exit(status)
    dist.destroy_process_group()
    return status
