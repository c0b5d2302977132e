"""SFPRM's and FPRM's reference cases, which have one form, in the terms of the stdlib's solvers."""

from abc import ABC, abstractmethod
from dataclasses import asdict, replace
from typing import ClassVar

from looplang import released
from looplang.released import Values, rename, require_fixed
from torch import Tensor

from bench.config import Options, Sizes
from parity.authors import take_folder
from parity.comparison import Check, Tensors, Tolerance, compare

EXACT = Tolerance()
TOLERANCES = {
    "*grads/*": Tolerance(of_largest=1e-4),
    "weights_after/*": Tolerance(5e-5),
    "ema/*": Tolerance(5e-5),
    "eval/z_*": Tolerance(1e-4),
    "*/residual": Tolerance(1e-4),
    "*/stepsize": Tolerance(1e-6),
    "*logit*": Tolerance(3e-4),
    "*loss": Tolerance(1e-5),
    "*halt_iter": EXACT,
    "eval/converged": EXACT,
    "train/halted": EXACT,
    "train/example": EXACT,
}

# The cases also hold dropout masks, which loop knows by the names of their draws.
RENAMED = released.RECURSIVE_KEYS | {"mask": "kept", "keep/state": "keep/p"}

# Training has more settings of which the stdlib's model has one value.
FIXED = released.FIXED | {
    "pos_encodings": "rope",
    "max_iter_dist": "det",
    "variational_dropout": 0,
    "weight_dropout": 0,
    "loss_type": "stablemax_cross_entropy",
    "deep_supervision": True,
}
CONVOLUTIONS = {("conv1d", 4, False): "causal", ("conv2d", 3, False): "grid"}


class FixedPointCase(ABC):
    """Raises ValueError for settings that the stdlib model cannot express."""

    fixed: ClassVar[Values]
    """Like FIXED, for one model."""

    def __init__(self, description: Values, tensors: Tensors) -> None:
        self.description = description
        self.fields = description["arch"] | description["loss"] | description["optimizer"]
        require_fixed(self.fields, FIXED | self.fixed)

        self.expected = dict(self._translate(name, tensor) for name, tensor in tensors.items())
        self.weights = take_folder(self.expected, "weights/")
        self.keep_masks = take_folder(self.expected, "dropout/keep/")
        self.z0 = self.expected.pop("z0")
        self.inputs = {
            "tokens": self.expected.pop("inputs").long(),
            "puzzle": self.expected.pop("puzzle_identifiers").long(),
            "labels": self.expected.pop("labels").long(),
        }
        self.count = len(self.z0)

    @abstractmethod
    def forms(self) -> dict[str, Values]:
        """The sizes of the library "plain", and of "dropout" if the case has such a segment."""

    def settings(self) -> Values:
        """For `--set`."""
        fields = self.fields
        return self._shared_options() | {
            "cap": fields["max_iter_eval"],
            "batch": self.count,
            "steps": fields["total_steps"],
            "warmup": fields["lr_warmup_steps"],
            "lr_floor": fields["lr_min_ratio"],
        }

    def _translate(self, name: str, tensor: Tensor) -> tuple[str, Tensor]:
        name = rename(name, RENAMED)
        return name, tensor.squeeze(1) if name.endswith("conv.weight") else tensor

    def _convolution(self) -> str:
        form = self.fields["conv_type"], self.fields["conv_kernel_size"], self.fields["conv_bias"]
        if form not in CONVOLUTIONS:
            raise ValueError(f"the stdlib model has no convolution of (type, size, bias) {form}")
        return CONVOLUTIONS[form]

    def _shared_sizes(self) -> Values:
        fields = self.fields
        prefix = self.z0.shape[1] - fields["seq_len"]
        if prefix and fields["puzzle_emb_ndim"] != fields["hidden_size"]:
            raise ValueError("the stdlib model's puzzle embedding is one row of width hidden_size")
        return {
            "vocab": fields["vocab_size"],
            "cells": fields["seq_len"],
            "prefix": prefix,
            "puzzles": fields["num_puzzle_identifiers"],
            "d": fields["hidden_size"],
            "heads": fields["num_heads"],
            "layers": fields["L_layers"],
            "hidden": self.description["mlp_inner_size"],
            "state_dropout": 0,
        }

    def _shared_options(self) -> Values:
        fields = self.fields
        return {
            "tolerance": fields["fp_thresh"],
            "min_step": fields.get("eta_min", 1e-3),
            "patience": fields["decay_patience"],
            "train_decay": fields["stepsize_decay_train"],
            "solve_decay": fields["stepsize_decay_eval"],
            "lr": fields["lr"],
            "puzzle_lr": fields["puzzle_emb_lr"],
            "weight_decay": fields["weight_decay"],
            "puzzle_decay": fields["puzzle_emb_weight_decay"],
            "q_weight": fields["q_loss_coeff"],
            "segment_length": fields["n_backwards_L"],
            "max_segments": fields["max_iter"],
            "ema": fields["ema_rate"] if fields["ema"] else 0,
        }

    def dropout_draws(self) -> Tensors:
        """Uniform numbers that give the case's masks: just below 1 to keep, and 0 to drop."""
        return {name: mask * (1 - 2**-24) for name, mask in self.keep_masks.items()}

    def offered(self, step: int) -> list[int]:
        """The example that each slot is offered at an optimiser step, counted from 1."""
        return [(slot + step - 1) % self.count for slot in range(self.count)]

    def batch_halt_iteration(self, residuals: Tensor, step_sizes: Tensor) -> int:
        """Where the authors' rule stops the whole batch, from [iterations, examples] records."""
        values = self.settings()
        cap, converged = values["cap"], residuals.amax(1) < values["tolerance"]
        stops = converged | (step_sizes.amax(1) < values["min_step"])
        return next((index + 1 for index, stop in enumerate(stops[:cap]) if stop), cap)

    def compare(self, actual: Tensors) -> list[Check]:
        return compare(actual, self.expected, TOLERANCES)


class SfprmCase(FixedPointCase):
    fixed: ClassVar[Values] = {
        "normalize_weights": True,
        "n_spectral_samples": 0,
        "optimizer": "muon",
    }

    @property
    def sizes(self) -> Sizes:
        own: Values = {
            "convolution": self._convolution() if self.fields["use_conv"] else "none",
            "learn_lambda": self.fields["lambda_inject_learnable"],
            "read_best": self.fields["eval_readout_best"],
            "weight_dropout": 0,
        }
        return Sizes(**self._shared_sizes(), **own)

    @property
    def dropout_sizes(self) -> Sizes:
        rates = self.description["dropout"]
        state, weight = rates["variational_dropout"], rates["weight_dropout"]
        return replace(self.sizes, state_dropout=state, weight_dropout=weight)

    @property
    def options(self) -> Options:
        strength, muon_lr = self.fields["lambda_inject"], self.fields["muon_lr"]
        return Options(**self._shared_options(), lambda_=strength, muon_lr=muon_lr)

    def forms(self) -> dict[str, Values]:
        dropout = {"dropout": asdict(self.dropout_sizes)} if "dropout" in self.description else {}
        return {"plain": asdict(self.sizes)} | dropout

    def settings(self) -> Values:
        strength = {} if self.sizes.learn_lambda else {"lambda": self.options.lambda_}
        return super().settings() | strength | {"muon_lr": self.options.muon_lr}


class FprmCase(FixedPointCase):
    fixed: ClassVar[Values] = released.FIXED_IN_FPRM | {
        "q_logit_detach_model": False,
        "halting_mechanism": "fixed_point",
        "n_jacobian_samples": 0,
        "optimizer": "adamw",
    }

    def forms(self) -> dict[str, Values]:
        output_norm = self.fields["norm_placement"] == "output"
        own = {"convolution": self._convolution(), "output_norm": output_norm}
        return {"plain": self._shared_sizes() | own}
