"""A flow's accuracy against its number of steps, over several seeds of noise."""

import torch

from looplang.analysis.page import Block, Plot, Table, logarithmic, panels, percent
from looplang.analysis.subject import Inapplicable, Numbers, Subject, share


def doublings(most: int) -> list[int]:
    return [2**power for power in range(most.bit_length())]


def measure(subject: Subject) -> Numbers:
    if not subject.is_flow:
        raise Inapplicable("The solver is not a flow.")
    option = subject.need("steps", "an option for the number of steps")
    subject.need_verdicts()
    counts, seeds = doublings(subject.flags.most_steps), range(subject.flags.seeds)
    shares = [
        [share(subject.predict(subject.variant({option: n}, s))) for s in seeds] for n in counts
    ]
    return {"steps": counts, "accuracy": torch.tensor(shares, dtype=torch.float64)}


def show(numbers: Numbers) -> list[Block]:
    steps, accuracy = numbers["steps"], numbers["accuracy"]
    mean, least, most = accuracy.mean(1), accuracy.amin(1), accuracy.amax(1)
    figure, (panel,) = panels(1)
    figure.set_figwidth(5)
    panel.plot(steps, mean, marker=".")
    panel.fill_between(steps, least, most, alpha=0.25, linewidth=0)
    panel.set(xlabel="steps", ylabel="share exactly right", ylim=(-0.02, 1.02))
    logarithmic(panel.xaxis, 2)
    rows = [
        [name, *map(percent, row.tolist())]
        for name, row in {"Mean": mean, "Lowest": least, "Highest": most}.items()
    ]
    caption = f"The mean and the range over {accuracy.shape[1]} seeds of noise."
    return [Plot("steps", figure, caption), Table(["Steps", *map(str, steps)], rows)]
