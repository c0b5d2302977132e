"""The parts that a report is made of, and the page that holds them."""

import base64
import io
import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import jinja2
import matplotlib
from matplotlib.figure import Figure

STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # A `$` in a user's name stays a `$`.
    "axes.formatter.use_mathtext": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "loop",
}
RIGHT, WRONG = "#0072b2", "#d55e00"


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]


class Plot(NamedTuple):
    name: str  # Of its files.
    figure: Figure
    caption: str


class Slider(NamedTuple):
    frames: dict[str, Figure]  # By label.


type Block = str | Table | Plot | Slider


class Section(NamedTuple):
    key: str
    title: str
    blocks: list[Block]


def panels(count: int, columns: int = 3, height: float = 2.7) -> tuple[Figure, Sequence[Any]]:
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    figure = Figure((3.1 * columns + 0.5, height * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def logarithmic(axis: Any, base: int = 10) -> None:
    """With labels in plain text, as TeX is off."""
    axis.axes.set(**{f"{axis.axis_name}scale": matplotlib.scale.LogScale(axis, base=base)})
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(matplotlib.ticker.LogFormatter(base))


def percent(share: float) -> str:
    return f"{share:.1%}" if math.isfinite(share) else "–"


def number(value: float, style: str = ".3g") -> str:
    return f"{value:{style}}" if math.isfinite(value) else "–"


def data_url(figure: Figure, form: Literal["svg", "pdf"]) -> str:
    saved = io.BytesIO()
    undated = {"Date": None} if form == "svg" else {"CreationDate": None}
    figure.savefig(saved, format=form, metadata=undated, dpi=200)
    kind = "image/svg+xml" if form == "svg" else "application/pdf"
    return f"data:{kind};base64,{base64.b64encode(saved.getvalue()).decode()}"


def render(title: str, facts: Table, sections: list[Section], skipped: dict[str, str]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."), autoescape=True, trim_blocks=True
    )
    environment.filters |= {"data_url": data_url, "kind": lambda block: type(block).__name__}
    template = environment.get_template("page.html")
    return template.render(title=title, facts=facts, sections=sections, skipped=skipped)
