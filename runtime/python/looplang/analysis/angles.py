"""The final angle between each cell's state and its input, and what it foretells."""

import torch

from looplang.analysis import grids
from looplang.analysis.journeys import follow
from looplang.analysis.measures import auc
from looplang.analysis.page import RIGHT, WRONG, Block, Plot, Table, number, panels
from looplang.analysis.subject import Numbers, Subject

BINS = 80


def measure(subject: Subject) -> Numbers:
    subject.need("input", "an input, a value with the state's shape that never changes")
    subject.need_verdicts()
    tokens, labels = grids.read_cells(subject, subject.indices)
    last = follow(subject).last
    angles, exact = grids.cell_rows(last["angles"], tokens.shape[1]), last["exact"] == 1
    scored = angles.where(labels >= 0, torch.nan)

    edges = torch.histogram(angles[~angles.isnan()], BINS).bin_edges
    classes = {}
    for name, members in grids.classes(subject.inference.kind(), tokens, labels).items():
        if not members.any():
            continue
        own = angles.where(members, torch.nan)
        groups = {"right": own[exact], "wrong": own[~exact]}
        classes[name] = {
            "mean": {outcome: group.nanmean().item() for outcome, group in groups.items()},
            "counts": {
                outcome: torch.histogram(group[~group.isnan()], edges).hist
                for outcome, group in groups.items()
            },
            "auc_wrong_answer": auc(own.nanmean(1), ~exact),
        }
    return {
        "edges": edges,
        "classes": classes,
        "auc_wrong_answer": auc(scored.nanmean(1), ~exact),
        "auc_wrong_cell": auc(scored, last["decoded"] != labels),
        "auc_rewritten_cell": auc(scored, last["decoded"] != tokens),
    }


def show(numbers: Numbers) -> list[Block]:
    figure, axes = panels(len(numbers["classes"]))
    rows = []
    for panel, (name, group) in zip(axes, numbers["classes"].items(), strict=True):
        for (outcome, counts), colour in zip(group["counts"].items(), [RIGHT, WRONG], strict=True):
            shares = counts / counts.sum().clamp(min=1)
            panel.stairs(
                shares,
                numbers["edges"],
                fill=True,
                alpha=0.55,
                color=colour,
                label=f"{outcome} answers",
            )
        panel.set(title=name, xlabel="angle to the input (°)")
        means = [number(mean, ".1f") for mean in group["mean"].values()]
        rows.append([name, *means, number(group["auc_wrong_answer"], ".3f")])
    axes[0].set(ylabel="share of the cells")
    axes[0].legend()
    tests = {
        "An example's mean angle, for a wrong answer": "auc_wrong_answer",
        "A cell's angle, for a wrong cell": "auc_wrong_cell",
        "A cell's angle, for an answer that differs from its input": "auc_rewritten_cell",
    }
    header = [
        "Cells",
        "Mean angle if right (°)",
        "If wrong (°)",
        "AUC of the mean, for a wrong answer",
    ]
    return [
        Plot(
            "angles",
            figure,
            "Final angles by class of cell, and by whether the whole answer was right.",
        ),
        Table(header, rows),
        Table(
            ["Test", "AUC"], [[test, number(numbers[key], ".3f")] for test, key in tests.items()]
        ),
        "An AUC of 1 means that a larger angle always marks the case, 0 that a smaller one does, "
        "and 0.5 that the angle says nothing.",
    ]
