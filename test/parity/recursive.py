"""TRM's and HRM's reference cases."""

from collections import defaultdict

import torch
from looplang import _runtime as runtime
from looplang import released

from parity.authors import load_weights
from parity.comparison import Tensors, in_folder
from parity.vector_case import Models, Source, VectorCase, arguments, rotary, trained_once

SOURCE = """
import std.rotary, std.{model}
fn case_angles(tokens, prefix, width) = sequence_angles(tokens, prefix, width, base = {base})
solver case extends {model}({sizes}) {{
  readout x = x
  readout q = q
}}
"""

# The authors' names for what training reports, and the stdlib's metric for each.
LOSSES = {"lm_loss": "cell_loss", "q_halt_loss": "q_loss", "q_continue_loss": "continue_loss"}


def heads_of(results: runtime.Results) -> Tensors:
    q_halt, q_continue = results.readouts["q"].unbind(-1)
    return {"logits": results.readouts["logits"], "q_halt": q_halt, "q_continue": q_continue}


def stacked(steps: list[Tensors]) -> Tensors:
    columns = defaultdict(list)
    for step in steps:
        for name, tensor in step.items():
            columns[name].append(tensor)
    return {name: torch.stack(tensors) for name, tensors in columns.items()}


class RecursiveCase(VectorCase):
    renamed = released.RECURSIVE_KEYS
    fixed = {"halt_exploration_prob": 0, "no_ACT_continue": True}

    def sources(self) -> dict[str, str]:
        config, model = self.config, self.description["model"].lower()
        d, puzzle_width = config["hidden_size"], config["puzzle_emb_ndim"]
        sizes = {
            "vocab": config["vocab_size"],
            "cells": config["seq_len"],
            "prefix": released.hidden_sizes(config)["prefix"],
            "puzzles": config["num_puzzle_identifiers"],
            "puzzle_width": puzzle_width,
            "d": d,
            "heads": config["num_heads"],
            "layers": config["L_layers"],
            "hidden": self.weights["f.0.mlp.down.weight"].shape[1],
            "mixer": config["mlp_t"],
            "positions": Source(
                rotary(config, "sequence_angles")
                if config["pos_encodings"] == "rope"
                else "no_angles"
            ),
            "learned_positions": config["pos_encodings"] == "learned",
            "high_cycles": config["H_cycles"],
            "low_cycles": config["L_cycles"],
        }
        if config["mlp_t"]:
            sizes["mixer_hidden"] = self.weights["f.0.mix.down.weight"].shape[1]
        if model == "hrm":
            sizes["high_layers"] = config["H_layers"]
        return {
            "case": SOURCE.format(model=model, base=config["rope_theta"], sizes=arguments(sizes))
        }

    def batch(self, index: int) -> Tensors:
        names = {"tokens": "tokens", "labels": "labels", "puzzle": "puzzle_ids"}
        return {ours: self.inputs[theirs][index] for ours, theirs in names.items()}

    def run(self, models: Models) -> Tensors:
        settings = {
            "cap": self.config["halt_max_steps"],
            "batch": self.config["batch_size"],
            "exploration": 0,
            "lr": 0,
            "puzzle_lr": 0,
        }
        model = load_weights(models["case"], self.weights, settings)
        return trained_once(model, self.batch(0))[1] | self.evaluate(model) | self.train(model)

    def evaluate(self, model: runtime.Model) -> Tensors:
        slots, steps = runtime.Slots(model, self.batch(0)), []
        for _ in range(self.description["eval_steps"]):
            slots.step()
            results = slots.read()
            steps.append(heads_of(results) | {z: results.states[z] for z in ("z_H", "z_L")})
        return in_folder("eval", stacked(steps) | {"x": results.readouts["x"]})

    def train(self, model: runtime.Model) -> Tensors:
        trainer, steps = runtime.Trainer(model), []
        for index in range(self.description["train_steps"]):
            loss = trainer.step(self.batch(index))
            results = trainer.results()
            metrics = results.metrics
            step = heads_of(results) | {
                "loss": torch.tensor(loss),
                "halted": torch.tensor(trainer.halted()),
                "steps": results.states["iteration"],
            }
            step |= {name: metrics[ours].mean() for name, ours in LOSSES.items() if ours in metrics}
            if "continue_target" in metrics:
                step["q_continue_target"] = metrics["continue_target"]
            steps.append(step)
        return in_folder("train", stacked(steps))
