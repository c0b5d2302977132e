"""The curves of the run that trained the weights."""

import json
from pathlib import Path

import numpy as np

from looplang.analysis.page import Block, Plot, panels
from looplang.analysis.subject import Inapplicable, Numbers, Subject

MOST_POINTS = 300


def measure(subject: Subject) -> Numbers:
    weights = Path(subject.flags.weights or "")
    log = (weights.parent if weights.is_file() else weights) / "metrics.jsonl"
    if not subject.flags.weights or not log.exists():
        raise Inapplicable("The weights have no metrics.jsonl beside them.")
    series: dict[str, list[tuple[float, float]]] = {}
    with log.open(encoding="utf-8-sig", errors="replace") as lines:
        for number, line in enumerate(lines, 1):
            try:
                entry = json.loads(line) if line.strip() else {}
                for name in sorted(entry.keys() - {"step"}, key=list(entry).index):
                    if isinstance(entry[name], int | float):
                        series.setdefault(name, []).append((float(entry["step"]), entry[name]))
            except (AttributeError, KeyError, TypeError, ValueError):
                if line.endswith("\n"):  # A run that is under way may have written half a line.
                    raise Inapplicable(f"{log}:{number} is not a step's metrics.") from None
    if not series:
        raise Inapplicable(f"{log} has no metrics that are numbers.")
    return {name: thinned(np.array(points)) for name, points in series.items()}


def thinned(points: np.ndarray) -> Numbers:
    spans = np.array_split(points, min(len(points), MOST_POINTS))
    steps, values = np.array([span.mean(0) for span in spans]).T
    return {"step": steps, "value": values}


def show(curves: Numbers) -> list[Block]:
    figure, axes = panels(len(curves), height=2.2)
    for panel, (name, curve) in zip(axes, curves.items(), strict=True):
        panel.plot(curve["step"], curve["value"], marker="." if len(curve["step"]) < 50 else "")
        panel.set(title=name, xlabel="optimiser step")
    return [Plot("training", figure, "In a long run, each point is the mean of a span of steps.")]
