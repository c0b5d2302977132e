"""Forms and sizes of SFPRM that the reference cases lack, against PyTorch in float64."""

import pytest
import torch
from looplang import _runtime as runtime
from parity.comparison import compare, in_folder
from parity.fixed_point_case import TOLERANCES
from support.programs import Compile, require

from bench.config import Sizes
from bench.libraries import ROOT
from bench.peers.load import peer_of
from bench.peers.peer import Batch
from bench.rows import DEMO, Subject
from bench.training import Segment, random_batch, random_points

EXAMPLES, ITERATIONS = 5, 12

STDLIB = Subject("stdlib", "stdlib/sfprm.loop", Sizes())
GRID = STDLIB.resize(
    "grid", vocab=7, cells=25, prefix=3, puzzles=4, d=36, heads=3, layers=1, hidden=50,
    positions="grid_angles", convolution="grid", read_best=True, weight_dropout=0.25,
)  # fmt: skip
CAUSAL = STDLIB.resize(
    "causal", vocab=5, cells=17, prefix=0, d=22, heads=1, layers=1, hidden=19,
    convolution="causal", learn_lambda=True, state_dropout=0,
)  # fmt: skip
SUBJECTS = [DEMO, GRID, CAUSAL]


@pytest.fixture(params=SUBJECTS, ids=lambda subject: subject.name)
def subject(request: pytest.FixtureRequest) -> Subject:
    return request.param


@pytest.fixture
def model(subject: Subject, library: Compile, build_flags: list[str]) -> runtime.Model:
    """With no parameter at a value, such as 0 or 1, that could hide a mistake."""
    model = runtime.Model(library(ROOT / subject.source, *subject.flags, *build_flags))
    for name, parameter in model.parameters().items():
        model.set_parameter(name, parameter.detach() + 0.05 * torch.randn(parameter.shape))
    model.set("q_weight", 0.5)
    model.set("patience", 1)
    return model


@pytest.fixture
def batch(subject: Subject) -> Batch:
    batch = random_batch(subject.sizes, EXAMPLES)
    batch.labels[0, 3:] = -100
    batch.labels[1] = -100
    return batch


@torch.no_grad()
def test_inference(subject: Subject, model: runtime.Model, batch: Batch) -> None:
    peer, z = (
        peer_of(model, subject.sizes, torch.float64).eval(),
        random_points(subject.sizes, EXAMPLES),
    )
    state, anchor = peer.start(z.double()), peer.anchor(batch.tokens, batch.puzzle)
    for _ in range(ITERATIONS):
        state = peer(state, anchor)
    logits, q_logit = peer.read(state)
    expected = {"z_last": state.z, "stepsize": state.step_size, "residual": state.residual}
    expected |= {"logits": logits, "q_logit": q_logit}

    slots = runtime.Slots(model, batch._asdict(), {"z": z})
    slots.step(ITERATIONS)
    results = slots.read()
    actual = {"z_last": slots.state("z"), "stepsize": slots.state("eta.size")}
    actual |= results.readouts | results.metrics
    require(compare(in_folder("eval", actual), in_folder("eval", expected), TOLERANCES))


def test_segment(subject: Subject, model: runtime.Model, batch: Batch) -> None:
    peer, z = peer_of(model, subject.sizes, torch.float64), random_points(subject.sizes, EXAMPLES)
    draws = peer.draws(EXAMPLES)
    outcome = Segment(peer, subject.cell_loss)(batch, peer.start(z.double()), draws)
    expected = {"logits": outcome.logits, "loss": outcome.loss}
    expected |= in_folder(
        "grads", torch.autograd.grad(outcome.loss.sum(), dict(peer.named_parameters()))
    )

    for name, values in draws.items():
        model.supply_draw(name, values)
    results = runtime.segment(model, batch._asdict(), {"z": z})
    actual = {"logits": results.readouts["logits"], "loss": results.loss}
    actual |= in_folder(
        "grads", torch.autograd.grad(results.loss.sum(), model.parameters(), materialize_grads=True)
    )
    require(compare(actual, expected, TOLERANCES))


def test_non_finite_example_harms_no_other(
    subject: Subject, model: runtime.Model, batch: Batch
) -> None:
    model.set("cap", ITERATIONS)
    z = random_points(subject.sizes, EXAMPLES)
    healthy = runtime.solve(model, batch._asdict(), {"z": z})
    z[0, 1, 2] = torch.nan
    solution = runtime.solve(model, batch._asdict(), {"z": z}, batch=2)
    assert solution.status == ["non-finite", *healthy.status[1:]]
    assert solution.iterations[1:] == healthy.iterations[1:]
    assert torch.equal(solution.readouts["logits"][1:], healthy.readouts["logits"][1:])
