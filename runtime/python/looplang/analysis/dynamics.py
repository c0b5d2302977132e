"""Residual, step size, norm and accuracy against iterations."""

import torch

from looplang.analysis.journeys import follow
from looplang.analysis.page import Block, Plot, logarithmic, panels
from looplang.analysis.subject import Numbers, Subject

QUANTILES = torch.tensor([0.1, 0.5, 0.9])


def measure(subject: Subject) -> Numbers:
    journeys = follow(subject)
    curves = dict(journeys.curves)
    return {
        "unit": "flow step" if subject.is_flow else "iteration",
        "iterations": journeys.iterations,
        "accuracy": curves.pop("exact").mean(0),
        "running": journeys.running / len(subject.indices),
        "quantiles": {name: curve.nanquantile(QUANTILES, 0) for name, curve in curves.items()},
    }


def show(numbers: Numbers) -> list[Block]:
    iterations = numbers["iterations"]
    figure, axes = panels(len(numbers["quantiles"]) + 1, columns=2)
    for panel, (name, quantiles) in zip(axes, numbers["quantiles"].items(), strict=False):
        low, median, high = quantiles
        panel.plot(iterations, median)
        panel.fill_between(iterations, low, high, alpha=0.25, linewidth=0)
        panel.set(title="norm of the state's rows" if name == "norm" else name)
        if low.min() > 0 and high.max() > 30 * low.min():
            logarithmic(panel.yaxis)
        else:
            panel.update_datalim([(1, 0)])
            panel.autoscale_view()
    if numbers["accuracy"].isfinite().any():
        axes[-1].plot(iterations, numbers["accuracy"], label="exactly right")
    axes[-1].plot(iterations, numbers["running"], ":", color="grey", label="still running")
    axes[-1].set(title="share of examples", ylim=(-0.02, 1.02))
    axes[-1].legend()
    for panel in axes:
        panel.set(xlabel=numbers["unit"])
        if numbers["unit"] == "iteration" and iterations[-1] > 50:
            logarithmic(panel.xaxis)
    caption = (
        "The line is the median, and the band runs from the 10th to the 90th percentile. "
        "An example that has halted keeps its last values."
    )
    return [Plot("dynamics", figure, caption)]
