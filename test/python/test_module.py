"""`looplang`: a solver as a PyTorch module."""

import copy
import ctypes
import io
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from types import FrameType

import looplang
import pytest
import simulator
import torch
from support.commands import small_run
from support.programs import Compile
from torch import Tensor, nn
from torch._dynamo.testing import CompileCounter
from torch.utils.checkpoint import checkpoint

from bench.libraries import ROOT

SOURCE = """
import std.random, std.transformer
solver settle(d = 6, drop = 0) {
  option tolerance = 1e-2, cap = 50
  input x: float[3, d]
  input id: token[]
  target y: float[3, d]
  let layers = repeat 2 { Linear(d, d) }
  unit param step = normal([2, d])
  param table = zeros([1, d])
  param unused = 0
  buffer scale = 0.5
  state z = 0.1 * normal([3, d])
  iterate at most cap {
    let p = tanh(scale * dropout(layers(z), drop) + x + step[0] + table[id])
    halt converged if max(abs(p - z)) < tolerance
    z = p
  }
  readout z = z
  train { segments of 4  loss sum((z - y) ** 2)  sign_descent(lr = 1) for table  adamw(lr = 1) }
}
"""


@pytest.fixture
def solver(library: Compile) -> looplang.Solver:
    return looplang.load(library(SOURCE))


@pytest.fixture
def x() -> Tensor:
    return (torch.randn(5, 3, 6) * torch.logspace(-1, 1, 5).view(5, 1, 1)).requires_grad_()


def oracle(
    solver: looplang.Solver, x: Tensor, z: Tensor, iterations: list[int], last: int = 99
) -> Tensor:
    p, answers = {name: value.double() for name, value in solver.named_parameters()}, []
    for drive, row, count in zip(x.double(), z.double(), iterations, strict=True):
        for left in range(count, 0, -1):
            mixed = row @ p["layers.0.weight"].T @ p["layers.1.weight"].T
            row = torch.tanh(0.5 * mixed + drive + p["step"][0] + p["table"])
            row = row if left <= last else row.detach()
        answers.append(row)
    return torch.stack(answers).float()


def gradients(solver: nn.Module, x: Tensor, z: Tensor) -> tuple[Tensor, ...]:
    return torch.autograd.grad(z.sin().sum(), [x, *solver.parameters()], materialize_grads=True)


def agree(solver: nn.Module, x: Tensor, actual: Tensor, expected: Tensor) -> None:
    torch.testing.assert_close(
        (actual, *gradients(solver, x, actual)),
        (expected, *gradients(solver, x, expected)),
        rtol=1e-4,
        atol=1e-5,
    )


def test_parameters_are_ordinary(solver: looplang.Solver, library: Compile, x: Tensor) -> None:
    assert set(solver.state_dict()) == {
        "layers.0.weight",
        "layers.1.weight",
        "step",
        "table",
        "unused",
        "scale",
    }
    assert [name for name, _ in solver.named_buffers()] == ["scale"]
    assert solver.layers[1].weight is solver.get_parameter("layers.1.weight")

    other = looplang.load(library(SOURCE), seed=1)
    assert not other.solve(x=x, seed=0).z.equal(solver.solve(x=x).z)
    other.load_state_dict(solver.state_dict(), assign=True)
    assert other.solve(x=x, seed=0).z.equal(solver.solve(x=x).z)


@pytest.fixture
def gpu(library: Compile, tmp_path: Path) -> looplang.Solver:
    """The same solver on the simulated device."""
    path = library(SOURCE)
    solver = looplang.load(path)
    solver._core.simulate_gpu(simulator.build(path.with_suffix(".loop"), [], "f32", tmp_path))
    return solver.to(simulator.DEVICE)


@pytest.mark.parametrize("name", ["solver", "gpu"])
@pytest.mark.parametrize("last", [None, 2])
def test_gradients(name: str, last: int | None, x: Tensor, request: pytest.FixtureRequest) -> None:
    """Of a solve whose examples halt at different times, a segment, and steps in both modes."""
    solver = request.getfixturevalue(name)
    x, start = x.to(solver.scale.device), torch.randn(5, 3, 6).to(solver.scale.device)
    given = {"x": x, "states": {"z": start}, "gradient_length": last}
    solved = solver.solve(**given)
    assert solved.status == ["converged"] * 5 and len(set(solved.iterations.tolist())) > 1
    agree(solver, x, solved.z, oracle(solver, x, start, solved.iterations.tolist(), last or 99))
    agree(solver, x, solver(**given).z, oracle(solver, x, start, [4] * 5, last or 99))
    for mode in (True, False):
        state = solver.train(mode).step(solver.init(**given), 7)
        agree(solver, x, state.z, oracle(solver, x, start, [7] * 5, last or 99))


def test_a_gpu_reuses_its_batch_between_calls(
    solver: looplang.Solver, gpu: looplang.Solver
) -> None:
    """From the third call on, each passage is a replay of one that was recorded before."""

    def observe(solver: looplang.Solver, x: Tensor, start: Tensor, call: int) -> list[Tensor]:
        x, start = x.to(solver.scale.device), start.to(solver.scale.device)
        solver.set(tolerance=0.1 / (1 + call), segment_length=2 + call // 4)
        given = {"x": x, "y": start, "seed": call, "states": {"z": start} if call % 2 else {}}
        with torch.inference_mode(call in (1, 5)):
            solved = solver.solve(**given)
        first = solver(**given, gradient_length=2)
        results = [first, solver(**given | {"x": first.z})] if call == 3 else [first]
        loss = results[-1].loss.sum() + results[-1].z.mul_(2).sum()
        gradients = torch.autograd.grad(loss, [x, *solver.parameters()])
        with torch.no_grad():
            for parameter in solver.parameters():
                parameter.mul_(0.9)
        found = [solved.z, solved.iterations, first.states["z"], loss, *gradients]
        assert {tensor.device for tensor in found} == {x.device}
        return [tensor.cpu() for tensor in found]

    for call in range(8):
        x, start = torch.randn(5, 3, 6, requires_grad=True), torch.randn(5, 3, 6)
        actual, expected = (observe(one, x, start, call) for one in (gpu, solver))
        torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-4)


def test_segments_with_and_without_gradients_keep_their_graphs(
    gpu: looplang.Solver, x: Tensor
) -> None:
    def alternate() -> None:
        with torch.no_grad():
            gpu(x=x)
        gpu(x=x).z.sum().backward()

    # Admission, the steps and the readout of each, and one backward pass.
    assert [simulator.count(alternate).graph_runs > 6 for _ in range(3)] == [False, True, True]


def test_segments_of_many_lengths(solver: looplang.Solver, gpu: looplang.Solver, x: Tensor) -> None:
    """They make more graphs than a batch keeps."""
    for length in [*range(2, 14), 2]:
        found = []
        for one in (solver, gpu):
            z = one.set(segment_length=length)(x=x, seed=1, gradient_length=2).z
            found.append([tensor.cpu() for tensor in (z, *gradients(one, x, z))])
        torch.testing.assert_close(*found, rtol=1e-4, atol=1e-5)


@pytest.mark.filterwarnings("ignore:Input #")
def test_gradcheck(solver: looplang.Solver, x: Tensor) -> None:
    names = [name for name, _ in solver.named_parameters()]

    def run(x: Tensor, *values: Tensor) -> Tensor:
        return torch.func.functional_call(
            solver, dict(zip(names, values, strict=True)), (), {"x": x, "seed": 1}
        ).z

    assert torch.autograd.gradcheck(
        run, (x[:1], *solver.parameters()), eps=3e-3, atol=1e-3, rtol=1e-2
    )


def test_two_forwards_before_one_backward(solver: looplang.Solver, x: Tensor) -> None:
    start = torch.randn(5, 3, 6)
    actual = solver(x=solver(x=x, states={"z": start}).z, states={"z": start}).z
    agree(solver, x, actual, oracle(solver, oracle(solver, x, start, [4] * 5), start, [4] * 5))


def test_ten_steps_and_ten_more_equal_twenty(library: Compile, x: Tensor) -> None:
    solver = looplang.load(library(SOURCE, "-D", "drop=0.3"))
    state = solver.step(solver.init(x=x, seed=3), 10)
    halfway = state.z
    solver.step(state, 10)
    assert state.iterations.tolist() == [20] * 5
    agree(solver, x, state.z, solver.step(solver.init(x=x, seed=3), 20).z)
    agree(solver, x, halfway, solver.step(solver.init(x=x, seed=3), 10).z)
    first = solver.step(solver.init(x=x, seed=3), 10)
    assert solver.step(solver.init(x=x, seed=3, states=first.states), 10).z.equal(state.z)


def test_training_draws_follow_pytorchs_seed(solver: looplang.Solver, x: Tensor) -> None:
    def after_seeding() -> list[Tensor]:
        torch.manual_seed(1)
        return [solver(x=x).z for _ in range(2)]

    first, second = after_seeding(), after_seeding()
    assert first[1].equal(second[1]) and not first[0].equal(first[1])
    assert solver.eval()(x=x).z.equal(solver(x=x).z)


def test_loss_needs_its_targets(solver: looplang.Solver, x: Tensor) -> None:
    assert solver(x=x).loss is None
    result = solver(x=x, y=torch.ones(5, 3, 6))
    torch.testing.assert_close(result.loss, ((result.z - 1) ** 2).sum((1, 2)))
    steered = looplang.compile(SOURCE.replace("0.1 * normal([3, d])", "if training then y else x"))
    with pytest.raises(RuntimeError, match="input 'y' is missing"):
        steered(x=x)


def test_optimizer_trains_it_and_keeps_unit_rows(solver: looplang.Solver, x: Tensor) -> None:
    optimizer, losses = torch.optim.Adam(solver.parameters(), lr=0.05), []
    for _ in range(30):
        optimizer.zero_grad()
        losses.append(solver(x=x.detach() / 10, y=torch.zeros(5, 3, 6)).loss.mean())
        losses[-1].backward()
        optimizer.step()
    assert losses[-1] < losses[0] / 2
    torch.testing.assert_close(solver.state_dict()["step"].norm(dim=1), torch.ones(2))


def test_other_types_and_modes(solver: looplang.Solver, x: Tensor) -> None:
    expected = solver.solve(x=x.bfloat16().float()).z
    with torch.autocast("cpu"):
        assert solver.solve(x=x.bfloat16()).z.equal(expected)
    for mode in (torch.no_grad, torch.inference_mode):
        with mode():
            assert not solver(x=x).z.requires_grad
            assert not solver.step(solver.init(x=x)).z.requires_grad
    solver.double().solve(x=x).z.sum().backward()
    assert solver.layers[0].weight.grad.dtype == torch.float64
    assert solver.to("cpu", torch.float32).solve(x=x.bfloat16()).z.equal(expected)


def test_copies_keep_weights_and_options(solver: looplang.Solver, x: Tensor) -> None:
    expected, file = solver.set(cap=3).solve(x=x).z, io.BytesIO()
    torch.save(solver, file)
    copies = copy.deepcopy(solver), torch.load(io.BytesIO(file.getvalue()), weights_only=False)
    solver.set(cap=4).layers[0].weight.data.zero_()
    assert all(other.solve(x=x).z.equal(expected) for other in copies)


@pytest.mark.parametrize(
    ("misuse", "cause"),
    [
        (lambda s, x: s.solve(x=x[0]), "needs a first axis"),
        (lambda s, x: s.solve(x=x[:0]), "no example"),
        (lambda s, x: s.solve(x=x[..., :2]), "must have the shape"),
        (lambda s, x: s.solve(x=x, tokens=x), "no input 'tokens'"),
        (lambda s, x: s.solve(), "is missing"),
        (lambda s, x: s.solve(x), "by name"),
        (lambda s, x: s.solve(x=[1]), "must be a tensor"),
        (lambda s, x: s.solve(x=x, id=torch.ones(5)), "tokens from 0 to 0"),
        (lambda s, x: s.solve(x=x, states={"z": x}), "no gradient reaches the given state"),
        (lambda s, x: s.solve(x=x).logits, "no readout 'logits'; there are: z"),
        (lambda s, x: s.set(tolerence=1), "cannot set 'tolerence'"),
        (lambda s, x: s.step(s.init(x=x), -1), "cannot take -1 steps"),
    ],
)
def test_misuse(
    misuse: Callable[..., object], cause: str, solver: looplang.Solver, x: Tensor
) -> None:
    with pytest.raises((AttributeError, RuntimeError, TypeError), match=cause):
        misuse(solver, x)


def test_changed_parameters_are_noticed(solver: looplang.Solver, x: Tensor) -> None:
    state, solved = solver.init(x=x), solver.solve(x=x).z
    solver.layers[0].weight.detach().zero_()
    with pytest.raises(RuntimeError, match="'layers.0.weight' has changed"):
        solver.step(state)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        solved.sum().backward()


@pytest.mark.parametrize("fused", [False, True])
def test_optimizer_step_ends_a_state(fused: bool, solver: looplang.Solver, x: Tensor) -> None:
    optimizer = torch.optim.AdamW(solver.layers.parameters(), fused=fused)
    state = solver.step(solver.init(x=x))
    state.z.sum().backward()
    optimizer.step()
    with pytest.raises(RuntimeError, match="has changed"):
        solver.step(state)


def test_optimizer_may_step_while_a_solver_loads(library: Compile) -> None:
    """It steps at each call that loading makes, as another thread might."""
    path, optimizer = library(SOURCE), torch.optim.SGD(nn.Linear(1, 1).parameters())
    optimizer.step()
    steps = []

    def step(frame: FrameType, event: str, _: object) -> None:
        if event == "call" and frame.f_code.co_name == "__init__":
            steps.append(optimizer.step())

    sys.setprofile(step)
    try:
        looplang.load(path)
    finally:
        sys.setprofile(None)
    assert len(steps) > 5


def test_copies_inherit_options_and_derive_settings(library: Compile, tmp_path: Path) -> None:
    path = library(SOURCE.replace("segments of 4", "segments of 4, at most cap"))
    looplang.load(path).set(cap=3).save_weights(tmp_path / "saved.safetensors")
    with pytest.warns(match="cap=3"):
        other = copy.deepcopy(looplang.load(path, weights=tmp_path / "saved.safetensors"))
    assert other.options["max_segments"] == 3
    assert other.set(cap=16).options["max_segments"] == 16


def allocated() -> int:
    class Usage(ctypes.Structure):
        _fields_ = [(f"field{index}", ctypes.c_size_t) for index in range(10)]

    report = ctypes.CDLL(None).mallinfo2
    report.restype = Usage
    usage = report()
    return usage.field4 + usage.field7  # Mapped, and on the heap.


def test_tapes_last_only_as_long_as_saved_tensors(solver: looplang.Solver, x: Tensor) -> None:
    def total(x: Tensor) -> Tensor:
        return solver(x=x).z.sum()

    solver.set(segment_length=2000)
    checkpoint(total, x, use_reentrant=False).backward()
    before, loss = allocated(), total(x)
    loss.backward(retain_graph=True)
    tape = allocated() - before
    assert tape > 1_000_000
    loss.backward()
    assert allocated() - before < tape / 10
    with pytest.raises(RuntimeError, match="a second time"):
        loss.backward()
    loss = checkpoint(total, x, use_reentrant=False)
    assert allocated() - before < tape / 10


def test_saved_tensor_hooks_change_no_gradient(library: Compile, x: Tensor) -> None:
    solver = looplang.load(library(SOURCE, "-D", "drop=0.3"))

    def run(x: Tensor) -> Tensor:
        result = solver(x=x, y=torch.ones(5, 3, 6), seed=1, gradient_length=3)
        return result.z + result.loss.view(-1, 1, 1) / 10

    agree(solver, x, checkpoint(run, x, use_reentrant=False), run(x))
    with torch.autograd.graph.saved_tensors_hooks(torch.clone, lambda saved: saved):
        offloaded = run(x)
    agree(solver, x, offloaded, run(x))


def test_memory_stays_flat(solver: looplang.Solver, x: Tensor) -> None:
    """A tape kept by each round would be megabytes in all."""

    def work(count: int) -> None:
        for _ in range(count):
            solver.step(state)
            (solver(x=x).z.sum() + solver.solve(x=x).z.sum()).backward()

    state = solver.init(x=x)
    work(50)
    before = allocated()
    work(1000)
    assert allocated() - before < 200_000


class Wrapper(nn.Module):
    def __init__(self, solver: looplang.Solver) -> None:
        super().__init__()
        self.encoder, self.solver = nn.Linear(6, 6), solver

    def forward(self, x: Tensor) -> Tensor:
        result = self.solver(x=self.encoder(x), y=0 * x.detach(), seed=2)
        extra = result.loss.view(-1, 1, 1) if self.training else result.iterations.view(-1, 1, 1)
        return 2 * result.z + extra / 10


@pytest.mark.parametrize("training", [True, False])
def test_inside_torch_compile(training: bool, solver: looplang.Solver, x: Tensor) -> None:
    module = Wrapper(solver).train(training)
    compiled = torch.compile(module, fullgraph=True, backend="aot_eager")
    for rows in (x, x[:3]):
        agree(module, x, compiled(rows), module(rows))


def traced[Function](function: Function, backend: object = "aot_eager") -> Function:
    return torch.compile(function, fullgraph=True, backend=backend)


@pytest.mark.parametrize("form", [torch.bfloat16, torch.float64, "unaligned", "transposed"])
def test_compiled_gradients_of_any_form(form: object, solver: looplang.Solver, x: Tensor) -> None:
    weight = solver.layers[0].weight
    if form == "unaligned":
        weight.data = torch.randn(37)[1:].view(6, 6) / 4
    elif form == "transposed":
        weight.data = weight.data.T
    else:
        solver.to(form)

    def run(x: Tensor) -> Tensor:
        return solver(x=x, seed=1).z

    assert torch.autograd.grad(run(x).sum(), weight)[0].norm() > 0
    agree(solver, x, traced(run)(x), run(x))


@pytest.mark.parametrize("before", [{}, {"cap": 2}])
def test_compiled_call_keeps_its_options(
    before: dict[str, float], solver: looplang.Solver, x: Tensor
) -> None:
    def run(x: Tensor) -> Tensor:
        return solver.solve(x=x).z

    with torch.inference_mode():
        solver.set(before)
    actual, expected = traced(run)(x), run(x)
    solver.set(cap=1)
    agree(solver, x, actual, expected)


def test_steps_and_options_do_not_recompile(library: Compile, x: Tensor) -> None:
    solver = looplang.load(
        library(SOURCE.replace("loss sum((z - y) ** 2)", "loss sum(z) + progress"))
    )

    def loss(x: Tensor) -> Tensor:
        return solver(x=x, y=x, seed=0).loss

    counter = CompileCounter()
    compiled, losses = traced(loss, counter), set()
    for step in range(1, 5):
        solver.set(steps=4, cap=step).optimizer_step = step
        assert compiled(x).equal(loss(x))
        losses.add(loss(x)[0].item())
    assert (counter.frame_count, len(losses), solver.optimizer_step) == (1, 4, 4)


def test_distributed_data_parallel(library: Compile, tmp_path: Path) -> None:
    script = tmp_path / "ranks.py"
    script.write_text(
        f"""
import looplang, torch, torch.distributed as dist
dist.init_process_group("gloo")
torch.manual_seed(0)
x, start, rank = torch.randn(4, 3, 6), torch.randn(4, 3, 6), dist.get_rank()
for mode in ("find_unused_parameters", "static_graph"):
    whole, own = (looplang.load("{library(SOURCE)}", seed=seed) for seed in (0, rank))
    shared = torch.nn.parallel.DistributedDataParallel(own, **{{mode: True}})
    for _ in range(2):
        whole(x=x, states={{"z": start}}).z.mean().backward()
        shared(x=x[rank::2], states={{"z": start[rank::2]}}).z.mean().backward()
    for ours, theirs in zip(shared.parameters(), whole.parameters(), strict=True):
        torch.testing.assert_close(ours.grad, theirs.grad)
del shared  # It holds the group, whose threads must end before Python does.
dist.destroy_process_group()
"""
    )
    subprocess.run(
        ["torchrun", "--standalone", "--local-addr", "127.0.0.1", "--nproc-per-node", "2", script],
        check=True,
    )


@pytest.mark.parametrize("method", ["solve", "step"])
def test_ctrl_c_interrupts(method: str, solver: looplang.Solver, x: Tensor) -> None:
    """The signal comes from a Python thread, which can run only if the GIL is released."""
    solver.set(tolerance=-1, cap=2**30)
    threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        solver.solve(x=x) if method == "solve" else solver.step(solver.init(x=x), 2**30)


def test_compile(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    Path("base.loop").write_text(SOURCE)
    assert looplang.compile("base.loop", d=4).layers[0].weight.shape == (4, 4)
    variant = """import base
solver a(on = false) extends settle(d = if on then 2 else 3) {}
solver b extends a {}"""
    assert looplang.compile(variant, solver="a", on=True).layers[0].weight.shape == (2, 2)
    with pytest.raises(
        looplang.CompileError, match=r"(?s):2:15: error: unknown name 'oops'.*\^~~~"
    ):
        looplang.compile("solver s {\n  readout y = oops\n  iterate at most 1 {} }")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(looplang.CompileError, match="no `loopc`"):
        looplang.compile("base.loop")


def test_weights_go_both_ways_with_the_command(library: Compile, tmp_path: Path) -> None:
    run = small_run(library, tmp_path)
    run.train()
    solver = looplang.load(run.library, weights=run.weights)
    tokens = torch.tensor(
        [[1 if cell in ".0" else int(cell) + 1 for cell in row[0]] for row in run.rows()]
    )
    result, expected = solver.solve(tokens=tokens), run.solve()
    digits = (result["logits"].argmax(-1) - 1).clamp(min=0)
    assert ["".join(map(str, row)) for row in digits.tolist()] == [
        line["answer"] for line in expected
    ]
    assert result["status"] == [line["status"] for line in expected]
    solver.save_weights(tmp_path / "saved.safetensors")
    assert run._replace(weights=tmp_path / "saved.safetensors").solve() == expected


def test_example_learns() -> None:
    """No model of one cell at a time could."""
    command = [sys.executable, ROOT / "examples/embedding/own_encoder.py"]
    assert float(subprocess.run(command, capture_output=True, check=True).stdout.split()[0]) > 0.95
