"""One example's answer at each iteration, beside each cell's angle to its input."""

import torch
from matplotlib.figure import Figure

from looplang.analysis import grids
from looplang.analysis.measures import degrees
from looplang.analysis.page import Block, Plot, Slider, panels
from looplang.analysis.rollout import marks, rollout
from looplang.analysis.subject import Numbers, Subject

MOST_FRAMES = 32
STRIP_FRAMES = 5


def choose(subject: Subject) -> int:
    """By default a solved example that took long, but was not among the slowest tenth."""
    if (index := subject.flags.example) is not None:
        return index
    ranked = sorted(subject.predictions, key=lambda line: line["iterations"])
    ranked = [line for line in ranked if line.get("exact")] or ranked
    return ranked[len(ranked) * 9 // 10]["index"]


def measure(subject: Subject) -> Numbers:
    subject.need_verdicts()
    index = choose(subject)
    (tokens,), (labels,) = grids.read_cells(subject, [index])
    pair = [subject.names[role] for role in ("state", "input") if role in subject.names]
    *_, end = (moment.iteration for moment in rollout(subject, [index]))
    iterations, decoded, angles = marks(end, MOST_FRAMES), [], []
    for moment in rollout(subject, [index]):
        if moment.iteration in iterations:
            values = moment.values(["logits", *pair])
            decoded.append(values["logits"][0].argmax(-1))
            if len(pair) == 2:
                angles.append(
                    grids.cell_rows(degrees(values[pair[0]], values[pair[1]]), len(tokens))[0]
                )
    return {
        "example": index,
        "origin": subject.origin(index),
        "kind": subject.inference.kind(),
        "tokens": tokens,
        "labels": labels,
        "iterations": iterations,
        "decoded": decoded,
        "angles": angles,
    }


def draw(numbers: Numbers, frames: list[int], size: float) -> Figure:
    """One frame lies beside its angles, and several lie above theirs."""
    kind, angles = numbers["kind"], numbers["angles"]
    layers = 2 if angles else 1
    rows, columns = (1, layers) if len(frames) == 1 else (layers, len(frames))
    figure = Figure((size * columns + 0.8, size * rows + 0.2), layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False).reshape(layers, -1)
    for panel, frame in zip(axes[0], frames, strict=True):
        decoded = numbers["decoded"][frame]
        grids.draw_answer(panel, kind, numbers["tokens"], numbers["labels"], decoded)
        panel.set(title=f"iteration {numbers['iterations'][frame]}")
    if angles:
        known = torch.stack(angles).nan_to_num(90)
        for panel, frame in zip(axes[1], frames, strict=True):
            image = grids.draw_cells(panel, kind, angles[frame], vmin=known.min(), vmax=known.max())
        figure.colorbar(image, ax=axes[1], label="angle to the input (°)")
    return figure


def draw_task(numbers: Numbers) -> Figure:
    figure, axes = panels(2)
    for panel, title, key in zip(axes, ["input", "solution"], ["tokens", "labels"], strict=True):
        cells = numbers[key].clamp(min=0)
        grids.draw_answer(panel, numbers["kind"], cells, cells, cells)
        panel.set(title=title)
    return figure


def show(numbers: Numbers) -> list[Block]:
    iterations = numbers["iterations"]
    frames = {f"iteration {n}": draw(numbers, [frame], 3.3) for frame, n in enumerate(iterations)}
    strip = [place - 1 for place in marks(len(iterations), STRIP_FRAMES)]
    return [
        f"Example {numbers['example']} ({numbers['origin']}). Wrong cells are marked.",
        *([] if numbers["kind"] == "sudoku" else [Plot("task", draw_task(numbers), "Its task.")]),
        Slider(frames),
        Plot("example", draw(numbers, strip, 1.8), "The same example, as one figure."),
    ]
