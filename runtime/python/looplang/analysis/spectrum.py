"""The outer eigenvalues of F's tangent Jacobian at a fixed point, and the damping they allow."""

import math
from collections.abc import Callable

import torch
from matplotlib.patches import Circle
from torch import Tensor
from torch.nn.functional import normalize

from looplang.analysis.measures import length, per_example
from looplang.analysis.page import Block, Plot, Table, number, panels
from looplang.analysis.proposal import AT_REST, ProposalMap, require_map, scale_of
from looplang.analysis.subject import Numbers, Subject

SETTLING = 300  # Iterations after the halt, whose tolerance may be far from the fixed point.
NUDGE = 2e-3  # Of the state's length. It balances f32's rounding against F's curvature.
KRYLOV = 150
TRUSTED = 1e-3  # The largest ‖Jv − ζv‖ of an eigenvalue that counts as found.


type Linear = Callable[[Tensor], Tensor]


def eigenvalues(
    product: Linear, project: Linear, start: Tensor, steps: int
) -> tuple[Tensor, Tensor]:
    """For each row of `start`, estimates for a map within a subspace, by Arnoldi's iteration.

    They come largest first, with whether each has converged.
    """
    basis = start.new_zeros(len(start), steps + 1, start.shape[1])
    hessenberg = torch.zeros(len(start), steps + 1, steps, dtype=torch.float64)
    basis[:, 0] = normalize(project(start))
    for k in range(steps):
        image, known = project(product(basis[:, k]))[:, None], basis[:, : k + 1]
        for _ in range(2):  # Once is not enough to stay orthogonal.
            along = image @ known.mT
            image = image - along @ known
            hessenberg[:, : k + 1, k] += along[:, 0]
        hessenberg[:, k + 1, k] = image[:, 0].norm(dim=-1)
        basis[:, k + 1] = normalize(project(image[:, 0]))  # Or rounding would grow outside it.

    finite = per_example(hessenberg).isfinite().all(1, keepdim=True)
    values, vectors = torch.linalg.eig(hessenberg[:, :-1].nan_to_num(0, 0, 0))
    trusted = finite & (hessenberg[:, -1, -1:] * vectors[:, -1].abs() < TRUSTED)
    order = values.abs().argsort(descending=True)
    return values.where(finite, math.nan).gather(1, order), trusted.gather(1, order)


def damping_window(values: Tensor) -> float:
    """Every fixed step size below this converges from nearby. It is 0 if none does."""
    return (2 * (1 - values.real) / (values - 1).abs() ** 2).min().clamp(min=0).item()


def settle(subject: Subject, indices: list[int]) -> ProposalMap:
    """The solver's own iterations, with its tolerance at 0 so that its damping goes on."""
    model = subject.variant({"tolerance": 0} if "tolerance" in subject.model.options() else {})
    tracer = subject.tracer(indices, model)
    halts = {line["index"]: line["iterations"] for line in subject.predictions}
    tracer.step(max(halts[index] for index in indices) + SETTLING)
    return ProposalMap(subject, tracer)


def measure(subject: Subject) -> Numbers:
    require_map(subject)
    ranked = sorted(subject.predictions, key=lambda line: line["status"] != "converged")
    chosen = ranked[: subject.flags.theory_examples]
    propose = settle(subject, [line["index"] for line in chosen])
    z = propose.held[propose.state]
    radial = normalize(z, dim=-1) if subject.on_sphere else torch.zeros_like(z)
    nudge = NUDGE * scale_of(z).reshape(-1, *[1] * (z.dim() - 1))

    def tangent(flat: Tensor) -> Tensor:
        v = flat.reshape(z.shape)
        return per_example(v - (v * radial).sum(-1, keepdim=True) * radial)

    def product(flat: Tensor) -> Tensor:
        v = nudge * flat.reshape(z.shape)
        return per_example((propose(z + v) - propose(z - v)) / (2 * nudge))

    start = torch.randn(z.shape, generator=torch.Generator().manual_seed(subject.flags.seed))
    freedom = z[0].numel() - (math.prod(z.shape[1:-1]) if subject.on_sphere else 0)
    spectra = eigenvalues(product, tangent, per_example(start), min(KRYLOV, freedom))
    residuals = (length(propose(z) - z) / scale_of(z)).tolist()
    examples = [
        {
            "example": line["index"],
            "exact": line.get("exact"),
            "residual": residual,
            "at_rest": residual < AT_REST,
            "real": values.real,
            "imaginary": values.imag,
            "converged": trusted,
            "radius": values[0].abs().item(),
            "resolved": bool(trusted[0])
            and damping_window(values[trusted]) <= 1.01 * damping_window(values),
            "window": damping_window(values) if residual < AT_REST else math.nan,
        }
        for line, residual, values, trusted in zip(chosen, residuals, *spectra, strict=True)
    ]
    return {"examples": examples}


def plot(examples: list[Numbers]) -> Plot:
    figure, (panel,) = panels(1, height=3.6)
    figure.set_figwidth(6.7)
    panel.add_patch(Circle((0, 0), 1, fill=False, color="grey", linewidth=0.8))
    panel.axvline(1, color="grey", linestyle=":", linewidth=0.8)
    for one in examples:
        sizes = 1 + 8 * one["converged"]
        panel.scatter(
            one["real"], one["imaginary"], sizes, linewidths=0, label=f"example {one['example']}"
        )
    panel.set(xlabel="real part", ylabel="imaginary part", aspect="equal")
    panel.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    caption = (
        "The outer eigenvalues ζ of the Jacobian of the map F from state to proposal; small dots "
        "are only estimates. The undamped iteration converges if all lie in the circle, and a "
        "damped one can if all lie left of 1."
    )
    return Plot("spectrum", figure, caption)


def describe(one: Numbers) -> list[str]:
    about = "" if one["resolved"] else "about "
    window = "none" if one["window"] == 0 and one["resolved"] else about + number(one["window"])
    return [
        str(one["example"]),
        {True: "right", False: "wrong", None: "–"}[one["exact"]],
        number(one["residual"], ".1e"),
        about + number(one["radius"]),
        window if one["at_rest"] else "not at a fixed point",
    ]


def show(numbers: Numbers) -> list[Block]:
    resting = [one for one in numbers["examples"] if one["at_rest"]]
    header = ["Example", "Answer", "‖F(z) − z‖ / ‖z‖", "Largest |ζ|", "Damping window"]
    return [
        *([plot(resting)] if resting else []),
        Table(header, [describe(one) for one in numbers["examples"]]),
        "Any fixed step size η below the window, the least 2(1 − Re ζ) / |ζ − 1|², converges from "
        "nearby. Above 1, no damping is needed.",
    ]
