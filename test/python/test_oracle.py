"""The PyTorch model, which other tests take as the truth, against its authors' outputs."""

import json
import math
from collections import defaultdict
from pathlib import Path

import pytest
import torch
from parity.comparison import Tensors, in_folder
from parity.fixed_point_case import SfprmCase
from safetensors.torch import load_file
from support.reference_cases import SFPRM_CASES

from bench.config import Sizes
from bench.peers.peer import Batch
from bench.peers.sfprm import Sfprm
from bench.training import Outcome, Segment, Trainer


def load(case: SfprmCase, sizes: Sizes) -> Sfprm:
    model = Sfprm(sizes, case.options, torch.float64)
    model.load_state_dict(case.weights)
    return model


@torch.no_grad()
def inference(case: SfprmCase) -> Tensors:
    model = load(case, case.sizes).eval()
    anchor = model.anchor(case.inputs["tokens"], case.inputs["puzzle"])
    state, states = model.start(case.z0.double()), []
    for _ in range(case.description["eval"]["iterations"]):
        states.append(state := model(state, anchor))

    actual = {f"z_{number}": state.z for number, state in enumerate(states, 1)}
    actual["logits"], actual["q_logit"] = model.read(state)
    residuals = actual["residual"] = torch.stack([state.residual for state in states])
    step_sizes = actual["stepsize"] = torch.stack([state.step_size for state in states])
    actual["batch_halt_iter"] = torch.tensor(case.batch_halt_iteration(residuals, step_sizes))

    halts = torch.stack([model.halts(state) for state in states])
    halts[-1] = True
    last = halts.int().argmax(0)
    actual["halt_iter"] = last + 1
    actual["converged"] = residuals[last, range(case.count)] < case.options.tolerance
    actual["logits_at_halt"] = torch.stack(
        [model.read(states[i])[0][b] for b, i in enumerate(last)]
    )
    return in_folder("eval", actual)


def segment(case: SfprmCase, sizes: Sizes, step_size: float) -> tuple[Outcome, Tensors]:
    model = load(case, sizes)
    state = model.start(case.z0.double())
    state.step_size.fill_(step_size)
    outcome = Segment(model)(Batch(**case.inputs), state, case.dropout_draws())
    return outcome, torch.autograd.grad(outcome.loss.mean(), dict(model.named_parameters()))


def schedule(case: SfprmCase, step: int) -> float:
    warmup, floor = case.fields["lr_warmup_steps"], case.fields["lr_min_ratio"]
    if step < warmup:
        return step / warmup
    elapsed = (step - warmup) / (case.fields["total_steps"] - warmup)
    return floor + (1 - floor) * (1 + math.cos(math.pi * elapsed)) / 2


def training(case: SfprmCase) -> Tensors:
    trainer, history = Trainer(load(case, case.sizes)), defaultdict(list)
    held, halted = torch.arange(case.count), torch.ones(case.count, dtype=torch.bool)
    for step in range(1, case.description["train"]["steps"] + 1):
        rows = torch.tensor(case.offered(step))
        batch = Batch(**{name: tensor[rows] for name, tensor in case.inputs.items()})
        start = trainer.model.start(case.z0[rows].double())
        outcome = trainer.step(batch, {}, schedule(case, step), start)
        held, halted = torch.where(halted, rows, held), trainer.slots.halted
        history["loss"].append(outcome.loss.mean())
        history["lm_loss"].append(outcome.cell_loss.mean())
        history["q_loss"].append(outcome.q_loss.mean())
        history["residual"].append(outcome.state.residual)
        history["stepsize"].append(outcome.state.step_size)
        history["halted"].append(halted)
        history["example"].append(held)
    return (
        in_folder("train", {name: torch.stack(values) for name, values in history.items()})
        | in_folder("weights_after", trainer.model.state_dict())
        | in_folder("ema", trainer.optimizer.ema)
    )


@pytest.mark.parametrize("path", SFPRM_CASES, ids=lambda path: path.stem)
def test_oracle_matches_reference(path: Path) -> None:
    case = SfprmCase(json.loads(path.read_text()), load_file(path.with_suffix(".safetensors")))
    first, gradients = segment(case, case.sizes, 1)
    actual = inference(case) | training(case) | in_folder("grads", gradients)
    actual |= {"train/logits": first.logits, "train/q_logit": first.q_logit}
    if "dropout" in case.description:
        masked, gradients = segment(
            case, case.dropout_sizes, case.description["dropout"]["stepsize"]
        )
        actual |= {"dropout/loss": masked.loss.mean(), "dropout/residual": masked.state.residual}
        actual |= in_folder("dropout/grads", gradients)
    assert [check for check in case.compare(actual) if not check.passed] == []
