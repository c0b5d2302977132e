"""Loops of randomly chosen operations, which fusion and autodiff were not written for.

test_gpu_kernels.py runs the same programs under the warp simulator.
"""

import random

import pytest
import torch
from parity.comparison import Tensors, Tolerance, compare
from support.programs import (
    Compile,
    Program,
    declare_input,
    declare_parameters,
    require,
    training_block,
)
from support.semantics import evaluate

from bench.libraries import BUILDS

EXAMPLES, ITERATIONS, OPERATIONS = 3, 3, 12

# Each is smooth, and keeps its operands' order of magnitude.
TEMPLATES = [
    "{a} + {b}",
    "{a} - 0.5 * {b}",
    "tanh({a} * {b})",
    "{a} / (1 + {b} * {b})",
    "lerp({a}, {b}, sigmoid({c}))",
    "sin({a})",
    "silu({a})",
    "exp(-{a} * {a})",
    "log1p({a} * {a})",
    "sqrt(1 + {a} * {a})",
    "stop_gradient({a}) + {b}",
    "mean({a})",
    "mean({a}, axis = {axis})",
    "{a} - mean({a}, axis = {axis})",
    "max({a}, axis = {axis})",
    "tanh(dot({a}, {a})) * {b}",
    "normalize(sin({a}) + 1.5)",
    "normalize(normalize(exp(sin({a}))) + sigmoid({b}))",
    "slerp(normalize(exp(z)), normalize(sigmoid({a} - z)), 0.3)",
    "shift({a}, {n}, axis = {axis}) + {b}",
    "shift({a}, -{n}, axis = {axis}) + {a}",
    "pad({a}, before = {n}, axis = {axis})",
    "concat([{a}, {b}], axis = {axis})",
    "{a}[1:]",
    "{a}[:, 1:]",
    "transpose({a})",
    "reshape({a}, [-1, {columns}])",
    "reshape({a}, [{columns}, -1])",
    "tanh(matmul({a}, {b}) / 4)",
    "tanh(linear({a}, {b}) / 4)",
    "tanh(matmul(transpose({a}), {b}) / 4)",
    "attention({a}[:, new], {b}[:, new], sin({b})[:, new], scale = 0.2)[:, 0]",
]


LATER_TEMPLATES = [
    "softmax({a})",
    "gelu({a})",
    "sort({a} + arange(len(transpose({a}))) / 7)",
    "vjp(tanh, {a})({a} + 1)",
    "vjp(normalize, sin({a}) + 1.5)(cos({a}))",
    "scale_gradient({a}, 0.5)",
    "attention({a}[:, new], {b}[:, new], {b}[:, new], 0.2, mask = arange(len({b})) != 1)[:, 0]",
]

# Each moves the point s on its sphere, by a vector v of its shape.
MOVES = [
    "toward(s, retract(s + v / 2), sigmoid(mean(v, axis = -1)))",
    "retract(exp_map(s, project(s, v) / 4))",
    "retract(exp_map(s, 0.5 * log_map(s, retract(s + v / 2))))",
    "retract(s + transport(retract(2 * s + v), s, project(retract(2 * s + v), v)) / 4)",
]


def draw_operation(generator: random.Random, values: Tensors, templates: list[str]) -> str:
    """An expression over `values`, all matrices, that gives another of modest size."""
    template = generator.choice(templates)
    for _ in range(20):
        a, b, c = generator.choices(list(values), range(1, len(values) + 1), k=3)
        axis, n, columns = generator.randrange(2), generator.randint(1, 3), values["z"].shape[1]
        expression = template.format(a=a, b=b, c=c, axis=axis, n=n, columns=columns)
        try:
            result = evaluate(expression, values)
        except RuntimeError:  # The shapes do not fit.
            continue
        if 0 < result.numel() <= 4096:
            return expression if result.dim() == 2 else f"reshape({expression}, [1, 1])"
    return draw_operation(generator, values, templates)


def random_program(seed: int) -> Program:
    generator = random.Random(seed)
    rows, columns = generator.choice([2, 5, 8, 13]), generator.choice([3, 16, 21, 40])
    inputs = {"x": torch.randn(EXAMPLES, rows, columns), "y": torch.randn(EXAMPLES, rows, 1)}
    parameters = {"w": torch.randn(columns, columns), "gain": torch.randn(1, columns)}

    values = parameters | {name: value[0] for name, value in inputs.items()} | {"z": inputs["x"][0]}
    values = {name: value.double() for name, value in values.items()}
    steps, terms = {"u": "tanh(linear(z, w) / 4) * gain + y"}, ["z", "u"]
    values["u"] = evaluate(steps["u"], values)
    for index, templates in enumerate([TEMPLATES] * OPERATIONS + [LATER_TEMPLATES] * 3):
        name = f"t{index}"
        steps[name] = draw_operation(generator, values, templates)
        values[name] = evaluate(steps[name], values)
        fits = all(
            size in (1, full)
            for size, full in zip(values[name].shape, (rows, columns), strict=True)
        )
        terms.append(name if fits else f"mean(sin({name} + arange({values[name].shape[1]})))")
    steps["z"] = f"sin(({' + '.join(terms)}) / 4)"
    # An inner loop on the sphere. Either loop may keep a gradient for only its last rounds.
    inner = {"v": f"sin(z + s) / {columns**0.5}", "s": generator.choice(MOVES)}
    rounds, inner_last, last = (generator.randint(1, ITERATIONS) for _ in range(3))

    def run(steps: dict[str, str], values: Tensors) -> None:
        for name, expression in steps.items():
            values[name] = evaluate(expression, values)

    def oracle(values: Tensors) -> Tensors:
        values = values | {"z": values["x"], "s": evaluate("retract(x)", values)}
        for iteration in range(ITERATIONS):
            if iteration == ITERATIONS - last > 0:
                values |= {state: values[state].detach() for state in "zs"}
            run(steps, values)
            for index in range(rounds):
                if index == rounds - inner_last > 0:
                    values["s"] = values["s"].detach()
                run(inner, values)
        return {"out": values["z"], "point": values["s"]}

    def spell(steps: dict[str, str]) -> list[str]:
        return [f"{'' if name in 'zs' else 'let'} {name} = {text}" for name, text in steps.items()]

    lines = [
        "solver generated {",
        f"geometry sphere({columns})",
        *(declare_input(name, value) for name, value in inputs.items()),
        *declare_parameters(parameters),
        "state z = x",
        "state s: point = retract(x)",
        f"iterate at most {ITERATIONS} {{",
        *spell(steps),
        f"repeat {rounds} {{",
        *spell(inner),
        f"}} gradient through last {inner_last}",
        f"}} gradient through last {last}",
        "readout out = z",
        "readout point = s",
        training_block(ITERATIONS),
        "}",
    ]
    return Program("\n".join(lines), inputs, parameters, oracle)


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.parametrize("seed", [*range(12), 41])
def test_random_program(seed: int, build: str, library: Compile) -> None:
    program = random_program(seed)
    print(program.source)
    actual = program.run(library(program.source, *BUILDS[build]))
    require(compare(actual, program.expected(), {"*": Tolerance(absolute=1e-6, of_largest=1e-4)}))
