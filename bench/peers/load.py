"""Makes the peer of a compiled library."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any

import torch
from looplang import _runtime as runtime

from bench.config import FprmSizes, Options, Sizes, Transformer, TrmSizes, UfmSizes
from bench.peers.fprm import Fprm
from bench.peers.peer import Peer
from bench.peers.sfprm import Sfprm
from bench.peers.trm import Trm
from bench.peers.ufm import Ufm

FAMILIES: dict[type[Transformer], Callable[[Any, Options, torch.dtype], Peer]] = {
    Sizes: Sfprm,
    FprmSizes: Fprm,
    UfmSizes: Ufm,
    TrmSizes: Trm,
}


def options_of(model: runtime.Model) -> Options:
    values = {"muon_lr": 0.0} | model.options() | model.settings()
    chosen: dict[str, Any] = {
        field.name: value if field.type is float else int(value)
        for field in fields(Options)
        if (value := values.get(field.name.rstrip("_"))) is not None
    }
    return Options(**chosen)


def peer_of(model: runtime.Model, sizes: Transformer, dtype: torch.dtype = torch.float32) -> Peer:
    """The PyTorch model with a library's parameters and options."""
    peer = FAMILIES[type(sizes)](sizes, options_of(model), dtype)
    peer.load_state_dict(model.parameters())
    return peer
