"""When examples halt, and whether those that do are right."""

import math
import statistics

import numpy as np

from looplang.analysis.page import (
    RIGHT,
    WRONG,
    Block,
    Plot,
    Table,
    logarithmic,
    number,
    panels,
    percent,
)
from looplang.analysis.rollout import marks
from looplang.analysis.subject import Numbers, Subject, share

GAVE_UP = {"capped", "stalled", "non-finite"}


def measure(subject: Subject) -> Numbers:
    cap = subject.model.settings()["cap"]

    def has_halted(line: Numbers) -> bool:
        # Only a flow is meant to run to its cap.
        ran_out = not subject.is_flow and (line["status"], line["iterations"]) == ("finished", cap)
        return line["status"] not in GAVE_UP and not ran_out

    everyone = subject.predictions
    halted = list(filter(has_halted, everyone))
    by_status: dict[str, list[Numbers]] = {}
    for line in everyone:
        by_status.setdefault(line["status"], []).append(line)
    return {
        "accuracy": share(everyone),
        "halted": len(halted) / len(everyone),
        "median_halt": statistics.median([line["iterations"] for line in halted] or [math.nan]),
        "evaluations": statistics.mean(line["iterations"] for line in everyone),
        "accuracy_if_halted": share(halted),
        "accuracy_if_not": share([line for line in everyone if not has_halted(line)]),
        "status": {
            status: {"examples": len(lines), "accuracy": share(lines)}
            for status, lines in by_status.items()
        },
        "iterations": np.array([line["iterations"] for line in everyone]),
        "exact": np.array([line.get("exact", math.nan) for line in everyone], float),
    }


def histogram(iterations: np.ndarray, exact: np.ndarray) -> Plot:
    figure, (panel,) = panels(1)
    figure.set_figwidth(6.7)
    edges = np.array([0, *marks(int(iterations.max()), 50)]) + 0.5
    edges = edges[np.searchsorted(edges, iterations.min()) - 1 :]
    if np.isnan(exact).all():
        panel.hist(iterations, edges)
    else:
        groups = [iterations[exact == 1], iterations[exact != 1]]
        panel.hist(groups, edges, stacked=True, color=[RIGHT, WRONG], label=["right", "wrong"])
        panel.legend()
    panel.set(xlabel="iterations", ylabel="examples")
    panel.locator_params(integer=True)
    if iterations.max() > 8 * iterations.min():
        logarithmic(panel.xaxis)
    return Plot("halting", figure, "How many iterations each example took.")


def show(numbers: Numbers) -> list[Block]:
    summary = f"{percent(numbers['halted'])} of the examples halted"
    if numbers["halted"] > 0:
        summary += f", after a median of {number(numbers['median_halt'], 'g')} iterations"
    summary += ". One that stalls, runs out of iterations or is not finite has not halted."
    for key, who in [("accuracy_if_halted", "halted"), ("accuracy_if_not", "did not")]:
        if math.isfinite(numbers[key]):
            summary += f" Of those that {who}, {percent(numbers[key])} are exactly right."
    rows = [
        [status, f"{group['examples']:,}", percent(group["accuracy"])]
        for status, group in numbers["status"].items()
    ]
    blocks: list[Block] = [summary, Table(["Status", "Examples", "Exactly right"], rows)]
    if np.ptp(numbers["iterations"]):
        blocks.append(histogram(numbers["iterations"], numbers["exact"]))
    return blocks
