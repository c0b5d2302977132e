"""Several libraries on the same weights and examples."""

import numpy as np

from looplang.analysis import halting
from looplang.analysis.page import Block, Plot, Table, logarithmic, number, panels, percent
from looplang.analysis.subject import Inapplicable, Numbers, Subject


def measure(subject: Subject) -> Numbers:
    flags = subject.flags
    if len(flags.LIB) == 1:
        raise Inapplicable("Give more libraries that take the same weights.")
    return {
        str(library): halting.measure(
            subject if library == subject.library else Subject(library, flags, subject.scored)
        )
        for library in flags.LIB
    }


def show(libraries: Numbers) -> list[Block]:
    figure, (panel,) = panels(1)
    figure.set_figwidth(6.7)
    last = max(numbers["iterations"].max() for numbers in libraries.values())
    rows = []
    for name, numbers in libraries.items():
        times = np.sort(numbers["iterations"][numbers["exact"] != 0])
        shares = np.array([*range(len(times) + 1), len(times)]) / len(numbers["exact"])
        panel.step([1, *times, last], shares, where="post")
        halted, accuracy = percent(numbers["halted"]), percent(numbers["accuracy"])
        median, mean = number(numbers["median_halt"], "g"), number(numbers["evaluations"], ".1f")
        rows.append([name, halted, median, mean, accuracy])
    panel.set(xlabel="iterations", ylabel="share of examples", ylim=(-0.02, 1.02))
    logarithmic(panel.xaxis)
    panel.legend(panel.lines, list(libraries))
    header = ["Library", "Halted", "Median halt", "Mean iterations of the block", "Exactly right"]
    caption = "The share of examples that each library has finished, and not got wrong."
    return [Table(header, rows), Plot("comparison", figure, caption)]
