"""Whether strong injection leaves the undamped map one fixed point, and whether it is right."""

import math

import torch

from looplang.analysis.measures import degrees, length, per_example
from looplang.analysis.page import Block, Plot, Table, number, panels, percent
from looplang.analysis.proposal import AT_REST, ProposalMap, require_map, scale_of
from looplang.analysis.rollout import at_start, verdicts
from looplang.analysis.subject import Numbers, Subject

STRENGTHS = [0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95]
STARTS = ["input", "antipode", *["random"] * 6]
ITERATIONS = 100
AGREEING = 1.0  # Degrees.


def starts_for(subject: Subject, x: torch.Tensor) -> torch.Tensor:
    """[start, example, ...]. The random rows are as long as the input's longest."""
    generator = torch.Generator().manual_seed(subject.flags.seed)
    noise = torch.randn(len(STARTS) - 2, *x.shape, generator=generator)
    return torch.cat(
        [x[None], -x[None], noise * x.norm(dim=-1).max() / noise.norm(dim=-1, keepdim=True)]
    )


def measure(subject: Subject) -> Numbers:
    require_map(subject)
    knob = subject.need("strength", "an injection strength, an option or a scalar parameter")
    anchor = subject.need("input", "an input, a value with the state's shape that never changes")
    indices = subject.indices[: subject.flags.theory_examples]
    starts = starts_for(subject, at_start(subject, indices, anchor))

    sweep = []
    for strength in STRENGTHS:
        value = math.log(strength / (1 - strength)) if knob.endswith("_logit") else strength
        tracer = subject.tracer(indices * len(STARTS), subject.variant({knob: value}))
        propose, z = ProposalMap(subject, tracer), starts.flatten(0, 1)
        for _ in range(ITERATIONS):
            before, z = z, propose(z)
        propose.place(z)
        residuals = (length(z - before) / scale_of(z)).reshape(len(STARTS), -1)
        ends = z.reshape(starts.shape)
        # For each example and start, the worst row's angle from where the first start ended.
        apart = torch.stack(
            [per_example(degrees(end, ends[0]).nan_to_num(0)).amax(1) for end in ends], 1
        )
        apart[~per_example(ends.transpose(0, 1)).isfinite().all(1)] = 180
        sweep.append(
            {
                "strength": strength,
                "agreeing": ((apart.amax(1) < AGREEING) & (residuals < AT_REST).all(0))
                .float()
                .mean()
                .item(),
                "spread": apart[:, 2:].amax(1).median().item(),
                "antipode": apart[:, 1].median().item(),
                "residual": residuals.nanmedian().item(),
                "accuracy": verdicts(subject, tracer).mean().item(),
            }
        )
    return {"option": knob, "examples": len(indices), "sweep": sweep}


def show(numbers: Numbers) -> list[Block]:
    sweep = numbers["sweep"]
    figure, (angles, shares) = panels(2, height=3.2)
    lines = [
        (angles, "spread", "six random starts"),
        (angles, "antipode", "the antipode"),
        (shares, "agreeing", "all eight starts agree"),
        (shares, "accuracy", "exactly right"),
    ]
    for panel, key, label in lines:
        panel.plot(STRENGTHS, [row[key] for row in sweep], marker=".", label=label)
    angles.set(title="worst angle from where the input leads (°)")
    shares.set(title="share", ylim=(-0.02, 1.02))
    for panel in (angles, shares):
        panel.set(xlabel="injection strength λ")
        panel.legend(loc="upper center", bbox_to_anchor=(0.5, -0.22))
    caption = (
        f"{ITERATIONS} undamped iterations on {numbers['examples']} examples, with the trained "
        f"weights and `{numbers['option']}` changed, from the input, its antipode and six random "
        f"states. Angles are medians. Starts agree if all come to rest within {AGREEING:g}°."
    )
    rows = [
        [
            f"{r['strength']:g}",
            percent(r["agreeing"]),
            number(r["residual"], ".1e"),
            percent(r["accuracy"]),
        ]
        for r in sweep
    ]
    header = ["λ", "Starts agree", "Median ‖F(z) − z‖ / ‖z‖", "Exactly right"]
    return [Plot("injection", figure, caption), Table(header, rows)]
