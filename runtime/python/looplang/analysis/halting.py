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
    everyone = subject.predictions
    halted = [line for line in everyone if line["status"] not in GAVE_UP]
    by_status: dict[str, list[Numbers]] = {}
    for line in everyone:
        by_status.setdefault(line["status"], []).append(line)
    return {
        "accuracy": share(everyone),
        "halted": len(halted) / len(everyone),
        "median_halt": statistics.median([line["iterations"] for line in halted] or [math.nan]),
        "evaluations": statistics.mean(line["iterations"] for line in everyone),
        "accuracy_if_halted": share(halted),
        "accuracy_if_not": share([line for line in everyone if line["status"] in GAVE_UP]),
        "status": {
            status: {"examples": len(lines), "accuracy": share(lines)}
            for status, lines in by_status.items()
        },
        "iterations": np.array([line["iterations"] for line in everyone]),
        "exact": np.array([bool(line.get("exact")) for line in everyone]),
    }


def show(numbers: Numbers) -> list[Block]:
    iterations, exact = numbers["iterations"], numbers["exact"]
    figure, (panel,) = panels(1)
    figure.set_figwidth(6.7)
    edges = np.array([0, *marks(int(iterations.max()), 50)]) + 0.5
    edges = edges[np.searchsorted(edges, iterations.min()) - 1 :]
    groups = [iterations[exact], iterations[~exact]]
    panel.hist(groups, edges, stacked=True, color=[RIGHT, WRONG], label=["right", "wrong"])
    panel.set(xlabel="iterations", ylabel="examples")
    if iterations.max() > 8 * iterations.min():
        logarithmic(panel.xaxis)
    panel.legend()
    rows = [
        [status, f"{group['examples']:,}", percent(group["accuracy"])]
        for status, group in numbers["status"].items()
    ]
    halted, median = percent(numbers["halted"]), number(numbers["median_halt"], "g")
    summary = f"{halted} of the examples halted, and did not stall, reach the cap or blow up."
    if numbers["halted"] > 0:
        right = percent(numbers["accuracy_if_halted"])
        summary += f" They took a median of {median} iterations, and {right} are exactly right."
    if numbers["halted"] < 1:
        summary += f" Of those that did not halt, {percent(numbers['accuracy_if_not'])} are right."
    return [
        summary,
        Table(["Status", "Examples", "Exactly right"], rows),
        Plot("halting", figure, "How many iterations each example took."),
    ]
