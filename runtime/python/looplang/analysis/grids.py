"""What the cells of each kind of puzzle mean, and how they are drawn."""

import math
from typing import Any

import torch
from matplotlib.colors import ListedColormap
from torch import Tensor

from looplang.analysis.page import RIGHT, WRONG
from looplang.analysis.subject import Inapplicable, Subject

ARC_COLOURS = ["#000", "#07d", "#f43", "#2c4", "#fd0", "#aaa", "#f1b", "#f81", "#7df", "#812"]
PALETTES = {
    "maze": ["white", "#333", "white", "#009e73", "#cc79a7", "#56b4e9"],
    "arc": ["white", "#eee", *ARC_COLOURS],
}
BLANK = 1
MAZE_TOKENS = {"wall": 1, "free": 2, "start": 3, "goal": 4, "path": 5}


def read_cells(subject: Subject, indices: list[int]) -> tuple[Tensor, Tensor]:
    """Each example's tokens and labels."""
    data = subject.inference.inputs(indices, with_labels=True)
    shapes = [list(data[name].shape[1:]) if name in data else None for name in ("tokens", "labels")]
    cells = subject.shapes.get("logits", [])[:-1]
    if len(cells) != 1 or shapes != [cells, cells]:
        raise Inapplicable("It needs `tokens`, `labels` and `logits`, with one of each to a cell.")
    return data["tokens"], data["labels"]


def cell_rows(values: Tensor, cells: int) -> Tensor:
    """Of a value for each example and row of the state. Any prefix comes before the cells."""
    if values.dim() != 2 or values.shape[1] < cells:
        raise Inapplicable("It needs a state with a row for each cell.")
    return values[:, -cells:]


def classes(kind: str, tokens: Tensor, labels: Tensor) -> dict[str, Tensor]:
    if kind == "sudoku":
        return {"given": tokens != BLANK, "blank": tokens == BLANK}
    if kind == "maze":
        return {name: labels == token for name, token in MAZE_TOKENS.items()}
    return {
        "to keep": labels == tokens,
        "to change": (labels != tokens) & (labels >= 0),
        "padding": labels < 0,
    }


def arrange(cells: Tensor) -> Tensor:
    """As a square, or as near to one as padding with NaN can make it."""
    width = math.isqrt(len(cells) - 1) + 1
    padding = torch.full([-len(cells) % width], math.nan)
    return torch.cat([cells.float(), padding]).reshape(-1, width)


def draw_cells(panel: Any, kind: str, cells: Tensor, **style: Any) -> Any:
    grid = arrange(cells)
    panel.set(xticks=[], yticks=[])
    panel.spines[:].set_visible(True)
    if kind == "sudoku":
        panel.hlines([2.5, 5.5], -0.5, 8.5, "black", linewidth=0.8)
        panel.vlines([2.5, 5.5], -0.5, 8.5, "black", linewidth=0.8)
    return panel.imshow(grid, interpolation="none", **style)


def draw_answer(panel: Any, kind: str, tokens: Tensor, labels: Tensor, decoded: Tensor) -> None:
    wrong = (decoded != labels) & (labels >= 0)
    width = arrange(tokens).shape[1]
    if kind == "sudoku":
        shades = ListedColormap(["white", "#e4e4e4", "#fde3d0"])
        draw_cells(
            panel, kind, (tokens != BLANK).long().masked_fill(wrong, 2), cmap=shades, vmin=0, vmax=2
        )
        for cell, token in enumerate(decoded.tolist()):
            colour = WRONG if wrong[cell] else RIGHT if tokens[cell] == BLANK else "black"
            digit = str(token - BLANK) if token > BLANK else "·"
            panel.text(cell % 9, cell // 9, digit, color=colour, ha="center", va="center_baseline")
        return
    colours = PALETTES.get(kind)
    palette, most = (ListedColormap(colours), len(colours)) if colours else ("tab20", 20)
    draw_cells(panel, kind, decoded % most, cmap=palette, vmin=-0.5, vmax=most - 0.5)
    (places,) = wrong.nonzero(as_tuple=True)
    panel.scatter(
        places % width,
        places // width,
        min(100 / width, 8) ** 2,
        WRONG,
        "X",
        edgecolors="white",
        linewidths=0.5,
    )
