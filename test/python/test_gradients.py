"""Truncated gradients, inner loops, `vjp`, gradient rules and `p of z`, against PyTorch."""

from collections.abc import Callable
from dataclasses import replace

import pytest
import torch
import torch.nn.functional as F
from looplang import _runtime as runtime
from parity.comparison import Tensors, Tolerance, compare
from support.programs import Compile, Program, require
from torch import Tensor

TOLERANCES = {"*": Tolerance(absolute=1e-6, of_largest=1e-4)}
ITERATIONS = 4

SOURCE = """
import std.equilibrium
solver case {{
  input x: float[3, 8]
  param w = zeros([8, 8])
  let drive = sin(x)
  fn f(z) = tanh(matmul(z, w) + drive)
  {before}
  state z = cos(x)
  iterate at most {iterations} {{ {body} }} {after}
  readout out = {out}
  train {{ segments of {iterations}  loss 0  adamw(lr = 0) }}
}}
"""

type Map = Callable[[Tensor], Tensor]


def case(
    oracle: Callable[[Map, Tensor], Tensor],
    body: str = "let p = f(z)  z = p",
    before: str = "",
    after: str = "",
    out: str = "z",
) -> Program:
    """`oracle` takes f and the first state."""

    def readouts(values: Tensors) -> Tensors:
        def f(z: Tensor) -> Tensor:
            return torch.tanh(z @ values["w"] + values["x"].sin())

        return {"out": oracle(f, values["x"].cos())}

    source = SOURCE.format(before=before, iterations=ITERATIONS, body=body, after=after, out=out)
    return Program(source, {"x": torch.randn(2, 3, 8)}, {"w": torch.randn(8, 8) / 8}, readouts)


def iterate(f: Map, z: Tensor, count: int = ITERATIONS, last: int | None = None) -> Tensor:
    for left in range(count, 0, -1):
        z = f(z) if last is None or left <= last else f(z).detach()
    return z


def with_gradient(value: Tensor, rule: Map) -> Tensor:
    value = value.clone()
    value.register_hook(rule)
    return value


def vjp(f: Map, z: Tensor, g: Tensor) -> Tensor:
    return torch.func.vjp(f, z)[1](g)[0]


def truncated(last: int) -> Program:
    return case(
        lambda f, z: f(iterate(f, z, last=last)), after=f"gradient through last {last}", out="f(z)"
    )


def nested() -> Program:
    def step(f: Map, z: Tensor) -> Tensor:
        return iterate(lambda y: iterate(f, y, 3, last=2) / 2 + y, z, 2, last=1)

    return case(
        lambda f, z: f(iterate(lambda y: step(f, y), z)),
        """repeat 2 {
             let y = z
             repeat 3 { z = f(z) } gradient through last 2
             z = z / 2 + y
           } gradient through last 1""",
        out="f(z)",
    )


def local_states() -> Program:
    """Before the loop, in it and after it. Each call starts afresh."""
    return case(
        lambda f, z: iterate(f, iterate(lambda y: iterate(f, y + iterate(f, z, 2), 2), z), 2),
        "z = twice(z + early)",
        "fn twice(start) { state y = start  repeat 2 { y = f(y) }  return y }  "
        "let early = twice(cos(x))",
        out="twice(z)",
    )


def gradient_descent() -> Program:
    """Its own gradient is a second derivative."""
    return case(
        lambda f, z: iterate(lambda y: y - vjp(f, y, y), z), "let pull = vjp(f, z)  z = z - pull(z)"
    )


def vjp_of_a_closure() -> Program:
    """Only the argument varies, though the function also reads the same value by name."""
    return case(
        lambda f, z: iterate(lambda y: vjp(lambda u: f(u * y), y, f(y)), z),
        "fn g(u) = f(u * z)  z = vjp(g, z)(f(z))",
    )


def vjp_of_a_constant() -> Program:
    return case(lambda f, z: iterate(f, z), "fn g(u) = drive  z = f(z) + vjp(g, z)(z)")


def rule_in_the_loop() -> Program:
    """A rule sees the gradient of one example and one iteration, even on a shared value."""

    def step(f: Map, z: Tensor) -> Tensor:
        first = with_gradient(f(0 * z.detach()), torch.tanh)
        return with_gradient(f(z), lambda g: torch.tanh(g * z.detach())) + first

    return case(
        lambda f, z: iterate(lambda y: step(f, y), z),
        "fn rule(g) = tanh(g * z)  z = with_gradient(f(z), rule) + with_gradient(f0, tanh)",
        "let f0 = f(zeros([3, 8]))",
    )


def rule_within_a_rule() -> Program:
    def oracle(f: Map, z: Tensor) -> Tensor:
        z = iterate(f, z)
        return with_gradient(z, lambda g: vjp(f, z.detach(), (g * g).sin()).detach())

    return case(
        oracle,
        after="""fn outer(g) {
                   fn inner(h) = sin(h * g)
                   fn ruled(u) = with_gradient(f(u), inner)
                   return vjp(ruled, z)(g)
                 }""",
        out="with_gradient(z, outer)",
    )


def rule_with_no_gradient() -> Program:
    """In the iterations whose value is not the one read."""
    return case(
        lambda f, z: with_gradient(iterate(f, z, last=ITERATIONS), lambda g: g / g.norm() + 1),
        "z = f(z)  let p = with_gradient(z, rule)",
        "fn rule(g) = g / norm(g) + 1",
        out="p",
    )


def loop_map_ignores_truncation() -> Program:
    return case(
        lambda f, z: vjp(lambda y: f(f(y)), iterate(f, z, 2 * ITERATIONS).detach(), z),
        "repeat 2 { z = f(z) } gradient through last 1",
        out="vjp(z of z, stop_gradient(z))(cos(x))",
    )


def loop_map() -> Program:
    return case(lambda f, z: f(f(iterate(f, z)) / 2), out="(p of z)((z of z)(z) / 2)")


def implicit(method: str) -> Program:
    """Each method solves the adjoint equation, as a dense inverse does."""

    def oracle(f: Map, z: Tensor) -> Tensor:
        z = f(iterate(f, z).detach())
        jacobian = torch.func.jacrev(f)(z).detach().view(z.numel(), -1)
        inverse = (torch.eye(z.numel()) - jacobian).inverse()
        return with_gradient(z, lambda g: (g.flatten() @ inverse).view_as(g))

    return case(oracle, out=f"implicit(p of z, z, {method}, calls = 30)")


PROGRAMS = {f"last {last}": lambda last=last: truncated(last) for last in (0, 1, 3, 4, 9)}
PROGRAMS |= {m: lambda m=m: implicit(m) for m in ("DeqPicard", "DeqAnderson", "DeqBroyden")}
PROGRAMS |= {
    make.__name__: make
    for make in (
        nested,
        local_states,
        gradient_descent,
        vjp_of_a_closure,
        vjp_of_a_constant,
        rule_in_the_loop,
        rule_within_a_rule,
        loop_map,
        rule_with_no_gradient,
        loop_map_ignores_truncation,
    )
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_against_pytorch(name: str, library: Compile) -> None:
    program = PROGRAMS[name]()
    require(compare(program.run(library(program.source)), program.expected(), TOLERANCES))


def test_implicit_gradient_is_linear_in_the_loss(library: Compile) -> None:
    scale, program = 1e-8, implicit("DeqAnderson")
    scaled = replace(
        program,
        source=program.source.replace("readout out = ", f"readout out = {scale} * "),
        oracle=lambda values: {"out": scale * program.oracle(values)["out"]},
    )
    require(
        compare(
            scaled.run(library(scaled.source)), scaled.expected(), {"*": Tolerance(of_largest=1e-4)}
        )
    )


def test_trainer_follows_a_change_of_gradient_length(library: Compile) -> None:
    source = truncated(1).source.replace("loss 0", "batch 2  loss sum(out)")
    model, inputs = runtime.Model(library(source)), {"x": torch.randn(2, 3, 8)}
    model.set_parameter("w", torch.randn(8, 8) / 3)
    trainer, seen = runtime.Trainer(model), []
    for length in (1, 3, 0):
        model.set("gradient_length", length)
        trainer.step(inputs)
        loss = runtime.segment(model, inputs).loss.mean()
        seen += torch.autograd.grad(loss, model.parameters()["w"])
        torch.testing.assert_close(trainer.gradients()["w"], seen[-1])
    assert not seen[0].allclose(seen[1]) and not seen[0].allclose(seen[2])


@pytest.mark.parametrize("depth", [1, 2])
def test_higher_derivatives_of_geometry(depth: int, library: Compile) -> None:
    """The loss's gradient is one order above the `vjp`s."""
    source = f"""
    solver turning {{
      geometry sphere(5)
      input x: float[3, 5]
      input y: float[3, 5]
      fn turn0(u) = toward(retract(u), retract(y), sigmoid(mean(u, axis = -1)))
      fn turn1(u) = vjp(turn0, u)(sin(u))
      fn turn2(u) = vjp(turn1, u)(sin(u))
      iterate at most 1 {{}}
      readout out = turn{depth}(x)
      train {{ segments of 1  loss 0  adamw(lr = 0) }}
    }}"""

    def oracle(values: Tensors) -> Tensors:
        def turn(u: Tensor, depth: int) -> Tensor:
            if depth > 0:
                return vjp(lambda v: turn(v, depth - 1), u, u.sin())
            a, b, s = F.normalize(u), F.normalize(values["y"]), u.mean(-1, True).sigmoid()
            angle = (a * b).sum(-1, True).acos()
            return (((1 - s) * angle).sin() * a + (s * angle).sin() * b) / angle.sin()

        return {"out": turn(values["x"], depth)}

    program = Program(source, {name: torch.randn(2, 3, 5) for name in "xy"}, {}, oracle)
    require(compare(program.run(library(source)), program.expected(), TOLERANCES))
