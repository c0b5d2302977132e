"""What the stdlib's models are called in the files that the papers' authors release."""

import re
from typing import Any

type Values = dict[str, Any]

WRAPPERS = re.compile(r"\b(_orig_mod|module|model|inner)\.")

LAYER_KEYS = {
    "self_attn.qkv_proj": "attend.qkv",
    "self_attn.o_proj": "attend.out",
    "gate_up_proj": "gate_up",
    "down_proj": "down",
    "lm_head": "head",
}

# SFPRM, FPRM, TRM and HRM descend from one code base.
RECURSIVE_KEYS = LAYER_KEYS | {
    "embed_tokens.embedding_weight": "embed.tokens",
    "embed_pos.embedding_weight": "places",
    "puzzle_emb.weights": "embed.table",
    "H_init": "high_start",
    "L_init": "low_start",
    "L_level.layers": "f",
    "H_level.layers": "g",
    "L_level.conv": "conv",
    "L_level.lambda_inject_param": "lambda_logit",
    "L_level.alpha_1_param": "alpha1_logit",
    "L_level.alpha_2_param": "alpha2_logit",
    "s_z": "head.scale",
    "self_attn.s_qk": "attend.scale",
    "alpha_A": "attend_rate",
    "alpha_M": "mlp_rate",
    "mlp_t": "mix",
}

UFM_KEYS = LAYER_KEYS | {
    "embed_tokens.embedding_weight": "embed.table",
    "puzzle_emb": "memory",
    "v_head": "out",
    "time_emb.in_proj": "dit.time.maps.0",
    "time_emb.out_proj": "dit.time.maps.1",
    "blocks": "dit.blocks",
    "final_adaLN": "dit.modulation",
    "adaLN": "modulation",
}

PROSQA_KEYS = {
    "in_proj": "embed",
    "out_proj": "head",
    **{f"t_embedder.mlp.{2 * layer}": f"time.maps.{layer}" for layer in range(8)},
    "blocks": "dit.blocks",
    "final_ada.1": "dit.modulation",
    "ada.1": "modulation",
    "attn": "attend",
    "mlp.0": "mlp.up",
    "mlp.3": "mlp.down",
}

# Settings that a stdlib model has as options, where it has them at all.
OPTIONS = {
    "fp_thresh": "tolerance",
    "eta_min": "min_step",
    "decay_patience": "patience",
    "stepsize_decay_train": "train_decay",
    "stepsize_decay_eval": "solve_decay",
    "lambda_inject": "lambda",
    "noise_scale": "sigma",
    "psi_update": "retraction",
    "t_clamp_eps": "least_time_left",
    "t_max": "t_max",
    "halt_max_steps": "cap",
    "max_iter_eval": "cap",  # Fixed-point models have both, and use this one.
}

# Settings that change inference, and the one value of each that the stdlib's models have.
FIXED = {
    "causal": False,
    "eps": 1e-8,
    "additive_noise_std": 0,
    "softmax_temp": 1,
    "stepsize": 1,
    "rms_norm_eps": 1e-5,
    "qk_norm": True,
    "normalize_lm_head": False,
    "slerp_eps": 1e-6,
    "block_type": "lightning",
    "norm_eps": 1e-6,
    "x_pred": True,
}
# SFPRM's files have some of these too, and its code ignores them.
FIXED_IN_FPRM = {
    "norm_type": "pre-norm",
    "residual_scale": "input-independent",
    "normalize_input_injection": False,
    "normalize_fp_state": False,
}


def rename(key: str, names: dict[str, str]) -> str:
    key = WRAPPERS.sub("", key)
    for theirs, ours in names.items():
        key = re.sub(rf"\b{re.escape(theirs)}\b", ours, key)
    return key


def names_for(keys: list[str]) -> dict[str, str]:
    """The table for a checkpoint with these keys."""
    parts = {part for key in keys for part in key.split(".")}
    return (
        UFM_KEYS if "v_head" in parts else PROSQA_KEYS if "t_embedder" in parts else RECURSIVE_KEYS
    )


def hidden_sizes(settings: Values) -> Values:
    """The sizes that the weights' shapes do not show, in the stdlib's terms."""
    names = {
        "num_heads": "heads",
        "n_heads": "heads",
        "H_cycles": "high_cycles",
        "L_cycles": "low_cycles",
        "eval_readout_best": "read_best",
    }
    sizes = {ours: settings[theirs] for theirs, ours in names.items() if theirs in settings}
    if "puzzle_emb_ndim" in settings:
        rows = -(-settings["puzzle_emb_ndim"] // settings["hidden_size"])
        sizes["prefix"] = rows and (settings.get("puzzle_emb_len") or rows)
    if "norm_placement" in settings:
        sizes["output_norm"] = settings["norm_placement"] == "output"
    if "no_time" in settings:
        sizes["timed"] = not settings["no_time"]
    return sizes


def require_fixed(settings: Values, fixed: Values) -> None:
    """Refuses settings that change the authors' results, and that the stdlib's model lacks."""
    for name, value in fixed.items():
        if settings.get(name, value) != value:
            raise ValueError(f"{name} is {settings[name]!r}; the stdlib model has {value!r}")
