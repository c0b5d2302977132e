"""Runs an SFPRM or FPRM reference case through compiled libraries."""

from collections import defaultdict
from pathlib import Path

import torch
from looplang import _runtime as runtime

from bench.libraries import ROOT, Libraries, size_flags
from parity.authors import load_weights, parameter_gradients
from parity.comparison import Check, Tensors, in_folder
from parity.fixed_point_case import FixedPointCase

# The stdlib model takes another rotary base as a function.
ROTARY_VARIANT = """
import std.rotary, std.{model}
fn case_angles(tokens, prefix, width) = sequence_angles(tokens, prefix, width, base = {base})
solver variant extends {model} {{}}
"""

# Optimiser arguments, and the case's field for each.
ARGUMENTS = {"beta1": "beta1", "beta2": "beta2", "epsilon": "adam_eps", "momentum": "muon_momentum"}


def compile_case(case: FixedPointCase, libraries: Libraries, flags: list[str]) -> dict[str, Path]:
    """The libraries that `check_case` needs."""
    model = case.description["model"]
    source: Path | str = ROOT / f"stdlib/{model}.loop"
    if (base := case.fields["rope_theta"]) != 10000:
        source = ROTARY_VARIANT.format(model=model, base=base)
        flags = [*flags, "-D", "positions=case_angles"]
    return {
        form: libraries.get(source, *size_flags(sizes), *flags)
        for form, sizes in case.forms().items()
    }


def check_case(case: FixedPointCase, models: dict[str, runtime.Model]) -> list[Check]:
    model = configure(case, models["plain"])
    start = start_states(case, case.fields["stepsize"])
    actual = rollout(case, model, start) | halting(case, model, start)

    first = runtime.segment(model, case.inputs, start)
    actual |= in_folder("train", first.readouts) | in_folder("grads", gradients(case, model, first))
    actual |= training(case, model, start)
    if "dropout" in models:
        actual |= dropout(case, configure(case, models["dropout"]))
    return case.compare(actual)


def configure(case: FixedPointCase, model: runtime.Model) -> runtime.Model:
    values = case.settings()
    for name in model.settings():
        if field := ARGUMENTS.get(name.rpartition(".")[2]):
            values[name] = case.fields[field]
    return load_weights(model, case.weights, values)


def start_states(case: FixedPointCase, step_size: float) -> Tensors:
    return {"z": case.z0, "eta.size": torch.full((case.count,), step_size)}


def rollout(case: FixedPointCase, model: runtime.Model, start: Tensors) -> Tensors:
    """Inference with halting off."""
    plan = case.description["eval"]
    slots = runtime.Slots(model, case.inputs, start)
    actual, residuals, step_sizes = {}, [], []
    for iteration in range(1, plan["iterations"] + 1):
        slots.step()
        residuals.append(slots.read().metrics["residual"])
        step_sizes.append(slots.state("eta.size").clone())
        if iteration in plan["snapshots"]:
            actual[f"z_{iteration}"] = slots.state("z").clone()
    actual["residual"], actual["stepsize"] = torch.stack(residuals), torch.stack(step_sizes)
    stop = case.batch_halt_iteration(actual["residual"], actual["stepsize"])
    actual["batch_halt_iter"] = torch.tensor(stop)
    return in_folder("eval", actual | slots.read().readouts)


def halting(case: FixedPointCase, model: runtime.Model, start: Tensors) -> Tensors:
    """The solver, with fewer slots than examples so that some are refilled."""
    solution = runtime.solve(model, case.inputs, start, batch=2)
    return {
        "eval/halt_iter": torch.tensor(solution.iterations),
        "eval/converged": torch.tensor([status == "converged" for status in solution.status]),
        "eval/logits_at_halt": solution.readouts["logits"],
    }


def gradients(case: FixedPointCase, model: runtime.Model, segment: runtime.Results) -> Tensors:
    return parameter_gradients(model, segment.loss.sum() / case.fields["global_batch_size"])


def training(case: FixedPointCase, model: runtime.Model, start: Tensors) -> Tensors:
    trainer, history = runtime.Trainer(model), defaultdict(list)
    for step in range(1, case.description["train"]["steps"] + 1):
        rows = case.offered(step)
        inputs = {name: tensor[rows] for name, tensor in case.inputs.items()}
        states = {name: tensor[rows] for name, tensor in start.items()}
        history["loss"].append(trainer.step(inputs, states, rows))
        results = trainer.results()
        history["lm_loss"].append(results.metrics["cell_loss"].double().mean().item())
        history["q_loss"].append(results.metrics["q_loss"].double().mean().item())
        history["residual"].append(results.metrics["residual"].tolist())
        history["stepsize"].append(results.states["eta.size"].tolist())
        history["halted"].append(trainer.halted())
        history["example"].append(trainer.examples())
    return (
        in_folder("train", {name: torch.tensor(values) for name, values in history.items()})
        | in_folder("weights_after", model.parameters())
        | in_folder("ema", trainer.ema())
    )


def dropout(case: FixedPointCase, model: runtime.Model) -> Tensors:
    draws = case.dropout_draws()
    for name in model.draws("train").keys() - {"z"}:
        model.supply_draw(name, draws[name])
    start = start_states(case, case.description["dropout"]["stepsize"])
    segment = runtime.segment(model, case.inputs, start)
    return {
        "dropout/loss": segment.loss.mean(),
        "dropout/residual": segment.metrics["residual"],
    } | in_folder("dropout/grads", gradients(case, model, segment))
