"""UFM's reference cases, on grids and on ProsQA."""

import torch
from looplang import _runtime as runtime
from looplang import released
from looplang.released import Values

from parity.authors import load_weights
from parity.comparison import Tensors, in_folder
from parity.vector_case import Models, VectorCase, arguments, rotary, trained_once

READOUTS = "readout t = t  readout dt = dt  readout goal = goal"

GRID_SOURCE = """
import std.rotary, std.ufm
fn case_angles(tokens, prefix, width) = grid_angles(tokens, prefix, width, 1, base = {base})
solver case extends ufm({sizes}) {{ {readouts} }}
"""

PROSQA_SOURCE = """
import std.ufm_prosqa
solver case extends ufm_prosqa({sizes}) {{ {readouts} }}
"""


def rollout(model: runtime.Model, inputs: Tensors, steps: int, training: bool = False) -> Tensors:
    """Each example's times, every state, the first prediction and the last logits."""
    slots = runtime.Slots(model, inputs, training=training)
    states, readouts = [slots.state("z").clone()], []
    for _ in range(steps):
        slots.step()
        states.append(slots.state("z").clone())
        readouts.append(slots.read().readouts)
    times = [readouts[0]["t"]] + [step["t"] + step["dt"] for step in readouts]
    return {
        "times": torch.stack(times, 1),
        "z": torch.stack(states),
        "goal": readouts[0]["goal"],
        "logits": readouts[-1]["logits"],
    }


class GridFlowCase(VectorCase):
    renamed = released.UFM_KEYS
    fixed = {
        "dropout": 0,
        "stable_w": True,
        "rand_t0": True,
        "t_max": 1,
        "time_sampling": "random_sorted",
    }

    def __init__(self, description: Values, tensors: Tensors) -> None:
        # The authors' prefix has a batch axis.
        tensors = {k: v[0] if k.endswith("/puzzle_emb") else v for k, v in tensors.items()}
        super().__init__(description, tensors)

    def sources(self) -> dict[str, str]:
        config = self.config
        if config["grid_size"] ** 2 != config["seq_len"]:
            raise ValueError("the stdlib model's cells form a square grid")
        sizes = {
            "vocab": config["vocab_size"],
            "cells": config["seq_len"],
            "prefix": config["puzzle_emb_len"],
            "d": config["hidden_size"],
            "heads": config["num_heads"],
            "layers": config["n_layers"],
            "hidden": self.weights["dit.blocks.0.mlp.down.weight"].shape[1],
            "positions": rotary(config, "ufm_angles"),
            "time_features": config["time_freq_dim"],
            "timed": not config["no_time"],
            "train_steps": config["train_N"],
            "drop": 0,
        }
        return {
            folder: GRID_SOURCE.format(
                base=config["rope_theta"],
                sizes=arguments(sizes | {"spacing": spacing}),
                readouts=READOUTS,
            )
            for folder, spacing in {"uniform": "uniform", "geom": "geometric"}.items()
        }

    def run(self, models: Models) -> Tensors:
        config, steps = self.config, self.description["eval_N"]
        settings = {
            "flow_steps": steps,
            "geometric_rate": self.description["geom_G"],
            "sigma": config["noise_scale"],
            "retraction": config["psi_update"],
            "t0_first": config["t0_max"],
            "gradient_steps": config["n_back"] or config["train_N"],
            "gradient_scale": config["grad_decay"],
            "smoothing": config["label_smoothing"],
        }
        inputs, actual = {name: self.inputs[name] for name in ("tokens", "labels")}, {}
        for folder, model in models.items():
            load_weights(model, self.weights, settings)
            model.supply_draw("noise", self.inputs["eval_noise"][:, 0])
            path = rollout(model, inputs, steps)
            actual |= in_folder(f"eval/{folder}", path | {"times": path["times"][0]})
        actual["eval/xhat0"] = actual["eval/uniform/goal"]
        return actual | self.train(models["uniform"], inputs) | self.select(models["uniform"])

    def train(self, model: runtime.Model, inputs: Tensors) -> Tensors:
        for ours, theirs in {"noise": "train_noise", "t0": "train_u0", "grid": "train_u"}.items():
            if ours in model.draws("train"):
                model.supply_draw(ours, self.inputs[theirs])
        path = rollout(model, inputs, self.config["train_N"], training=True)
        return in_folder("train", path) | trained_once(model, inputs)[1]

    def select(self, model: runtime.Model) -> Tensors:
        tokens, noise = self.inputs["tokens"], self.inputs["eval_noise"]
        examples, restarts = noise.shape[:2]
        model.supply_draw("noise", noise)
        each = runtime.solve(model, {"tokens": tokens.repeat_interleave(restarts, 0)})
        model.set("restarts", restarts)
        return {
            "select/logits": each.readouts["logits"].unflatten(0, (examples, restarts)),
            "select/margin": each.metrics["restart.score"].view(examples, restarts),
            "select/pick": torch.tensor(runtime.solve(model, {"tokens": tokens}).restart),
        }


class ProsqaFlowCase(VectorCase):
    renamed = released.PROSQA_KEYS
    fixed = {"dropout": 0, "grid": "stratified"}

    def sources(self) -> dict[str, str]:
        config = self.config
        sizes = {
            "vocab": config["vocab_size"],
            "length": self.inputs["tokens"].shape[1],
            "d": config["d_model"],
            "heads": config["n_heads"],
            "layers": config["n_layers"],
            "hidden": self.weights["dit.blocks.0.mlp.down.weight"].shape[1],
            "time_features": config["freq_dim"],
            "time_width": config["time_dim"],
            "time_layers": config["time_embed_layers"],
            "train_steps": config["rollout_steps"],
            "random_end": config["random_tN"],
            "drop": 0,
        }
        return {"case": PROSQA_SOURCE.format(sizes=arguments(sizes), readouts=READOUTS)}

    def run(self, models: Models) -> Tensors:
        config = self.config
        settings = {
            "t_max": config["t_max"],
            "least_time_left": config["t_clamp_eps"],
            "t0_max": config["t0_max"],
            "train_end": config.get("fixed_tN") or config["t_max"],
            "gradient_scale": config["grad_decay"],
            "smoothing": config["label_smoothing"],
        }
        model = load_weights(models["case"], self.weights, settings)
        names = {"tokens": "tokens", "valid": "valid", "slot": "answer_idx", "label": "target"}
        inputs = {ours: self.inputs[theirs] for ours, theirs in names.items()}

        draws = {"noise": "train_noise", "t0": "train_u0", "times": "train_u", "end": "train_uN"}
        for name in model.draws("train"):
            model.supply_draw(name, self.inputs[draws[name]])
        path = rollout(model, inputs, config["rollout_steps"], training=True)
        actual = in_folder("train", path | {"log_probs": path["logits"].log_softmax(-1)})
        actual |= trained_once(model, inputs)[1]

        model.supply_draw("noise", self.inputs["eval_noise"])
        for steps in self.description["eval_Ns"]:
            model.set("flow_steps", steps)
            logits = runtime.solve(model, inputs).readouts["logits"]
            actual[f"eval/N{steps}/log_probs"] = logits.log_softmax(-1)
        return actual
