"""The benchmark's PyTorch peers do the work that loop does. Nothing here is compiled by PyTorch."""

from typing import Any

import pytest
import torch
from looplang import _runtime as runtime
from parity.comparison import in_folder
from support.oracles import configure, perturb, require_close, supply
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from bench import rows
from bench.libraries import Libraries, size_flags
from bench.peers.load import peer_of
from bench.plan import read_plan
from bench.rivals import TOLERANCES, Contest, relative_difference
from bench.rows import Row, Subject
from bench.target import Target
from bench.training import Trainer, random_batch

BATCH, STEPS = 3, 3
CPU = Target("cpu", "f32")
TINY: dict[str, Any] = dict(vocab=5, cells=16, d=24, heads=2, hidden=20)

# Each family with its published recipe and a prefix, and with its small one.
SUBJECTS = [
    rows.SFPRM.resize("sfprm", **TINY, prefix=2),
    rows.FPRM.resize("fprm", **TINY, prefix=2),
    rows.FPRM_SMALL.resize("fprm-small", **TINY, prefix=1, convolution="causal"),
    rows.UFM.resize("ufm", **TINY, prefix=2, time_features=6, train_steps=7),
    rows.UFM_SMALL.resize("ufm-small", **TINY),
    rows.TRM.resize("trm", **TINY, prefix=2, mixer_hidden=7, high_cycles=2, low_cycles=2),
    rows.TRM_SMALL.resize("trm-small", **TINY, low_cycles=1),
]
for_each_subject = pytest.mark.parametrize("subject", SUBJECTS, ids=lambda subject: subject.name)
for_each_work = pytest.mark.parametrize("work", ["iterate", "train"])


@pytest.fixture(scope="module")
def libraries(tmp_path_factory: pytest.TempPathFactory) -> Libraries:
    return Libraries(tmp_path_factory.mktemp("peers"))


@for_each_subject
@for_each_work
def test_rivals_agree(subject: Subject, work: Any, libraries: Libraries) -> None:
    contest = Contest(Row(subject, work, BATCH), CPU, libraries)
    ours = contest.loop("fused")
    for peer in (contest.pytorch(compiled=False), contest.pytorch_on_onednn(compiled=False)):
        assert relative_difference(ours.outputs, peer.outputs) < TOLERANCES["f32"]
        peer.work()
    ours.work()


@for_each_subject
def test_training_steps(subject: Subject, libraries: Libraries) -> None:
    model = runtime.Model(subject.library(libraries, "fused"))
    configure(model, batch=BATCH, warmup=0, weight_decay=0 if "small" in subject.name else 0.5)
    first = perturb(model, 0.05)
    peer, batch = peer_of(model, subject.sizes, torch.float64), random_batch(subject.sizes, BATCH)
    ours, theirs = runtime.Trainer(model), Trainer(peer, subject.cell_loss)
    draws = supply(model, peer.draws(BATCH) | peer.compared_draws())
    for step in range(1, STEPS + 1):
        outcome = theirs.step(batch, draws, model.settings(step)["schedule"])
        loss = ours.step(batch.inputs(subject.sizes))
        assert loss == pytest.approx(outcome.loss.mean().item(), rel=1e-4)
        assert theirs.slots and ours.halted() == theirs.slots.halted.tolist()
        if step == 1:
            gradients = {name: parameter.grad for name, parameter in peer.named_parameters()}
            require_close(in_folder("gradient", ours.gradients()), in_folder("gradient", gradients))

    # Adam's steps are as long for a gradient that is mostly rounding, so norms are compared.
    actual = {name: value - first[name] for name, value in model.parameters().items()}
    expected = {name: value - first[name] for name, value in peer.named_parameters()}
    moved = {name: move for name, move in expected.items() if move.any()}
    assert relative_difference(actual, moved) < 0.01


@for_each_subject
@for_each_work
def test_operations_are_counted(subject: Subject, work: Any, libraries: Libraries) -> None:
    """PyTorch's count also has the heads, convolutions and optimisers, which a batch dwarfs."""
    contest = Contest(Row(subject, work, 64), CPU, libraries)
    peer = contest.pytorch(compiled=False)
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        peer.work()
    counts = counter.get_flop_counts()["Global"]
    products = sum(count for op, count in counts.items() if "convolution" not in str(op))
    assert 1 <= products / contest.units_per_call / contest.flops < 1.05


@pytest.mark.parametrize(
    "subject",
    dict.fromkeys(row.subject for row in rows.CPU_ROWS + rows.GPU_ROWS if not row.subject.resized),
    ids=lambda subject: subject.name,
)
def test_sizes_are_the_programs(subject: Subject, libraries: Libraries) -> None:
    declared = read_plan(subject.library(libraries, "fused"))["sizes"]
    stated = dict(flag.split("=") for flag in size_flags(subject.sizes)[1::2])
    if not getattr(subject.sizes, "mixer", True):
        del stated["mixer_hidden"]
    assert stated.items() <= declared.items()
