"""Each geometry op's values and gradients, where it is smooth and where it is not."""

import math
import re

import pytest
import torch
from parity.comparison import Tensors, Tolerance
from support.programs import Compile, Formula, check_formulas
from support.semantics import project
from torch import Tensor

from bench.geometry import retract

SHARES = torch.tensor([0, 0.001, 0.1, 0.3, 0.5, 0.9, 1])
EXAMPLES = 2

# a and b are points, v is a tangent at a, u the one that leads to b, and s a share for each row.
TYPES = {"a": "point", "b": "point", "u": "tangent", "v": "tangent"}
EXPRESSIONS = [
    "retract(a - b)",
    "normalize(a + b, epsilon = 1e-12)",
    "toward(a, b, s)",
    "slerp(a, b, 0.25)",
    "exp_map(a, u)",
    "log_map(a, b)",
    "log_map(retract(a), retract(b))",
    "transport(a, b, v)",
    "project(b, v)",
    "angle(a, b)",
    "versine(a, b)",
    # Chains, which fusion rewrites.
    "retract(retract(2 * b))",
    "retract(toward(a, b, s))",
    "toward(toward(a, retract(v), 0.1), b, s)",
    "normalize(lerp(a, normalize(3 * b), 0.3))",
    "toward(a, b, versine(a, b) / 4)",
]

ANGLES = {
    "generic": 1.0,
    "obtuse": 2.5,
    "small": 1e-2,
    "tiny": 1e-4,
    "zero": 0.0,
    "near_antipode": math.pi - 0.05,
    "next_to_antipode": math.pi - 1e-4,
    "antipode": math.pi,
}
ZERO_ROWS = {"zero_start": "a", "zero_end": "b", "zero_rows": "abuv"}

FINITE = Tolerance(absolute=1e30)
# Near an antipode, roundings are magnified by a power of 1 / sin(angle).
RELATIVE_ERRORS = {"near_antipode": 1e-3, "next_to_antipode": 1e-2}


def tolerances(regime: str) -> dict[str, Tolerance]:
    # The radial part of this gradient depends on how the logarithm is extended off the sphere. The
    # form with retractions checks the rest.
    undefined = {"gradient/? of log_map(a, b) *": FINITE}
    if regime == "antipode":  # No geodesic is singled out to transport along.
        undefined["gradient/[ab] of transport*"] = FINITE
    return undefined | {"*": Tolerance(absolute=1e-6, of_largest=RELATIVE_ERRORS.get(regime, 2e-5))}


def exact_points(shape: tuple[int, ...]) -> Tensor:
    """Rows of four halves, whose norm is exactly 1, so that projections vanish exactly."""
    return (torch.rand(shape).argsort(-1) < 4) * torch.randn(shape).sign().double() / 2


def operands(regime: str, width: int) -> Tensors:
    shape, angle = (EXAMPLES, len(SHARES), width), ANGLES.get(regime, 1.0)
    a = (
        exact_points(shape)
        if regime in ("antipode", "zero_end")
        else retract(torch.randn(shape).double())
    )
    direction = retract(project(a, torch.randn(shape)))
    values = {
        "a": a,
        "b": -a if regime == "antipode" else math.cos(angle) * a + math.sin(angle) * direction,
        "u": angle * direction,
        "v": project(a, torch.randn(shape)),
        "s": SHARES[:, None].repeat(EXAMPLES, 1, 1),
    }
    zeroed = ZERO_ROWS.get(regime, "")
    return {name: value.float() * (name not in zeroed) for name, value in values.items()}


@pytest.mark.parametrize("regime", [*ANGLES, *ZERO_ROWS])
@pytest.mark.parametrize("width", [5, 72])
def test_sphere(regime: str, width: int, library: Compile, build_flags: list[str]) -> None:
    values = operands(regime, width)
    formulas = [
        Formula(text, {name: values[name] for name in re.findall(r"\b[a-z]\b", text)}, types=TYPES)
        for text in EXPRESSIONS
    ]
    check_formulas(formulas, library, build_flags, tolerances(regime), f"sphere({width})")
