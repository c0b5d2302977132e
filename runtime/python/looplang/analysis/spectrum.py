"""The outer eigenvalues of F's tangent Jacobian at a fixed point, and the damping they allow."""

import math
from collections.abc import Callable

import torch
from matplotlib.patches import Circle
from torch import Tensor
from torch.nn.functional import normalize

from looplang.analysis.measures import length, per_example
from looplang.analysis.page import Block, Plot, Table, number, panels
from looplang.analysis.proposal import ProposalMap, require_map
from looplang.analysis.subject import Numbers, Subject

SETTLING = 300  # Iterations after the halt, whose tolerance may be far from the fixed point.
NUDGE = 2e-3  # Of the state's length. It balances f32's rounding against F's curvature.
KRYLOV = 150
TRUSTED = 1e-3  # The largest ‖Jv − ζv‖ of an eigenvalue that is reported.
AT_REST = 1e-3  # The largest ‖F(z) − z‖ / ‖z‖ of a fixed point.


type Linear = Callable[[Tensor], Tensor]


def eigenvalues(product: Linear, project: Linear, start: Tensor, steps: int) -> list[Tensor]:
    """For each row of `start`, those of a map within a subspace, by Arnoldi's iteration."""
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
    found = [row[keep] for row, keep in zip(values, trusted, strict=True)]
    return [row[row.abs().argsort(descending=True)] for row in found]


def damping_window(values: Tensor) -> float:
    """Every fixed step size below this converges from nearby. It is 0 if none does."""
    if len(values) == 0:
        return math.nan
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
    nudge = NUDGE * length(z).clamp(min=1).reshape(-1, *[1] * (z.dim() - 1))

    def tangent(flat: Tensor) -> Tensor:
        v = flat.reshape(z.shape)
        return per_example(v - (v * radial).sum(-1, keepdim=True) * radial)

    def product(flat: Tensor) -> Tensor:
        v = nudge * flat.reshape(z.shape)
        return per_example((propose(z + v) - propose(z - v)) / (2 * nudge))

    start = torch.randn(z.shape, generator=torch.Generator().manual_seed(subject.flags.seed))
    freedom = z[0].numel() - (math.prod(z.shape[1:-1]) if subject.on_sphere else 0)
    spectra = eigenvalues(product, tangent, per_example(start), min(KRYLOV, freedom))
    residuals = (length(propose(z) - z) / length(z).clamp(min=1e-6)).tolist()
    examples = [
        {
            "example": line["index"],
            "exact": bool(line.get("exact")),
            "residual": residual,
            "at_rest": residual < AT_REST,
            "real": values.real,
            "imaginary": values.imag,
            "radius": values[0].abs().item() if len(values) else math.nan,
            "window": damping_window(values) if residual < AT_REST else math.nan,
        }
        for line, residual, values in zip(chosen, residuals, spectra, strict=True)
    ]
    return {"examples": examples}


def show(numbers: Numbers) -> list[Block]:
    figure, (panel,) = panels(1, height=3.6)
    figure.set_figwidth(6.7)
    panel.add_patch(Circle((0, 0), 1, fill=False, color="grey", linewidth=0.8))
    panel.axvline(1, color="grey", linestyle=":", linewidth=0.8)
    rows = []
    for one in numbers["examples"]:
        if one["at_rest"]:
            panel.scatter(one["real"], one["imaginary"], 8, label=f"example {one['example']}")
        window = "none" if one["window"] == 0 else number(one["window"])
        rows.append(
            [
                *(str(one["example"]), "right" if one["exact"] else "wrong"),
                *(number(one["residual"], ".1e"), number(one["radius"])),
                window if one["at_rest"] else "not at a fixed point",
            ]
        )
    panel.set(xlabel="real part", ylabel="imaginary part", aspect="equal")
    if panel.collections:
        panel.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    caption = (
        "The outer eigenvalues ζ of the Jacobian of the map F from state to proposal. The undamped "
        "iteration converges if all lie in the circle, and a damped one can if all lie left of 1."
    )
    header = ["Example", "Answer", "‖F(z) − z‖ / ‖z‖", "Largest |ζ|", "Damping window"]
    return [
        Plot("spectrum", figure, caption),
        Table(header, rows),
        "Any fixed step size η below the window, the least 2(1 − Re ζ) / |ζ − 1|², converges from "
        "nearby. Above 1, no damping is needed.",
    ]
