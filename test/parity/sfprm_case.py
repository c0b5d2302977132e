"""An SFPRM reference case, in the terms of stdlib/sfprm.loop."""

import re
from dataclasses import replace
from typing import Any

from torch import Tensor

from bench.config import Options, Sizes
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

# Parts of the authors' checkpoint keys, and what loop calls them.
RENAMED = {
    "embed_tokens.embedding_weight": "embed.tokens",
    "puzzle_emb.weights": "embed.table",
    "lm_head.weight": "head.weight",
    "s_z": "head.scale",
    "L_level.lambda_inject_param": "lambda_logit",
    "L_level.conv": "conv",
    "L_level.layers": "f",
    "self_attn.qkv_proj": "attend.qkv",
    "self_attn.o_proj": "attend.out",
    "self_attn.s_qk": "attend.scale",
    "gate_up_proj": "gate_up",
    "down_proj": "down",
    "alpha_A": "attend_rate",
    "alpha_M": "mlp_rate",
    "mask": "kept",
    "keep/state": "keep/p",
}

# Settings that change the authors' results, and the one value of each that the stdlib model has.
FIXED = {
    "pos_encodings": "rope",
    "causal": False,
    "qk_norm": True,
    "normalize_weights": True,
    "normalize_lm_head": False,
    "slerp_eps": 1e-6,
    "eps": 1e-8,
    "additive_noise_std": 0,
    "n_spectral_samples": 0,
    "max_iter_dist": "det",
    "variational_dropout": 0,
    "weight_dropout": 0,
    "loss_type": "stablemax_cross_entropy",
    "deep_supervision": True,
    "optimizer": "muon",
}
CONVOLUTIONS = {("conv1d", 4, False): "causal", ("conv2d", 3, False): "grid"}


class SfprmCase:
    """Raises ValueError for settings that the stdlib model cannot express."""

    def __init__(self, description: dict[str, Any], tensors: Tensors) -> None:
        self.description = description
        self.fields = description["arch"] | description["loss"] | description["optimizer"]
        for name, value in FIXED.items():
            if self.fields.get(name, value) != value:
                raise ValueError(f"{name} is {self.fields[name]!r}; the stdlib model has {value!r}")

        self.expected = dict(self._translate(name, tensor) for name, tensor in tensors.items())
        self.weights = self._take_folder("weights/")
        self.keep_masks = self._take_folder("dropout/keep/")
        self.z0 = self.expected.pop("z0")
        self.inputs = {
            "tokens": self.expected.pop("inputs").long(),
            "puzzle": self.expected.pop("puzzle_identifiers").long(),
            "labels": self.expected.pop("labels").long(),
        }
        self.count = len(self.z0)
        self.sizes = self._sizes()

    def _translate(self, name: str, tensor: Tensor) -> tuple[str, Tensor]:
        name = name.replace(self.description["key_prefix"], "")
        for theirs, ours in RENAMED.items():
            name = re.sub(rf"\b{re.escape(theirs)}\b", ours, name)
        return name, tensor.squeeze(1) if name.endswith("conv.weight") else tensor

    def _take_folder(self, folder: str) -> Tensors:
        names = [name for name in self.expected if name.startswith(folder)]
        return {name.removeprefix(folder): self.expected.pop(name) for name in names}

    def _sizes(self) -> Sizes:
        fields = self.fields
        prefix = self.z0.shape[1] - fields["seq_len"]
        if prefix and fields["puzzle_emb_ndim"] != fields["hidden_size"]:
            raise ValueError("the stdlib model's puzzle embedding is one row of width hidden_size")
        form = fields["conv_type"], fields["conv_kernel_size"], fields["conv_bias"]
        if fields["use_conv"] and form not in CONVOLUTIONS:
            raise ValueError(f"the stdlib model has no convolution of (type, size, bias) {form}")
        return Sizes(
            vocab=fields["vocab_size"],
            cells=fields["seq_len"],
            prefix=prefix,
            puzzles=fields["num_puzzle_identifiers"],
            d=fields["hidden_size"],
            heads=fields["num_heads"],
            layers=fields["L_layers"],
            hidden=self.description["mlp_inner_size"],
            convolution=CONVOLUTIONS[form] if fields["use_conv"] else "none",
            learn_lambda=fields["lambda_inject_learnable"],
            read_best=fields["eval_readout_best"],
            state_dropout=0,
            weight_dropout=0,
        )

    @property
    def options(self) -> Options:
        fields = self.fields
        return Options(
            tolerance=fields["fp_thresh"],
            min_step=fields["eta_min"],
            patience=fields["decay_patience"],
            train_decay=fields["stepsize_decay_train"],
            solve_decay=fields["stepsize_decay_eval"],
            lambda_=fields["lambda_inject"],
            lr=fields["lr"],
            muon_lr=fields["muon_lr"],
            puzzle_lr=fields["puzzle_emb_lr"],
            weight_decay=fields["weight_decay"],
            puzzle_decay=fields["puzzle_emb_weight_decay"],
            q_weight=fields["q_loss_coeff"],
            segment_length=fields["n_backwards_L"],
            max_segments=fields["max_iter"],
            ema=fields["ema_rate"] if fields["ema"] else 0,
        )

    @property
    def dropout_sizes(self) -> Sizes:
        rates = self.description["dropout"]
        state, weight = rates["variational_dropout"], rates["weight_dropout"]
        return replace(self.sizes, state_dropout=state, weight_dropout=weight)

    def dropout_draws(self) -> Tensors:
        """Uniform numbers that give the case's masks: just below 1 to keep, and 0 to drop."""
        return {name: mask * (1 - 2**-24) for name, mask in self.keep_masks.items()}

    def offered(self, step: int) -> list[int]:
        """The example that each slot is offered at an optimiser step, counted from 1."""
        return [(slot + step - 1) % self.count for slot in range(self.count)]

    def batch_halt_iteration(self, residuals: Tensor, step_sizes: Tensor) -> int:
        """Where the authors' rule stops the whole batch, from [iterations, examples] records."""
        options, cap = self.options, self.fields["max_iter_eval"]
        stops = (residuals.amax(1) < options.tolerance) | (step_sizes.amax(1) < options.min_step)
        return next((index + 1 for index, stop in enumerate(stops[:cap]) if stop), cap)

    def compare(self, actual: Tensors) -> list[Check]:
        return compare(actual, self.expected, TOLERANCES)
