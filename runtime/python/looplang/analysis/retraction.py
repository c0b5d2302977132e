"""The same weights with retraction on and off."""

from looplang.analysis.journeys import follow
from looplang.analysis.page import Block, Plot, Table, logarithmic, number, panels, percent
from looplang.analysis.subject import Inapplicable, Numbers, Subject


def measure(subject: Subject) -> Numbers:
    if not subject.is_flow:
        raise Inapplicable("The solver is not a flow.")
    option = subject.need("retraction", "an option that turns retraction on and off")
    numbers = {}
    for name, value in {"with": 1, "without": 0}.items():
        journeys = follow(subject, subject.variant({option: value}))
        numbers[name] = {
            "steps": journeys.iterations,
            "norm": journeys.curves["norm"].nanmedian(0).values,
            "accuracy": journeys.last["exact"].double().mean().item(),
        }
    return numbers


def widest_ratio(numbers: Numbers) -> float:
    """Not that of the last step, which may land on the network's answer from any state."""
    pairs = zip(numbers["without"]["norm"], numbers["with"]["norm"], strict=False)
    return max(float(off / on) for off, on in pairs)


def show(numbers: Numbers) -> list[Block]:
    figure, (panel,) = panels(1)
    figure.set_figwidth(5)
    rows = []
    for name, run in numbers.items():
        panel.plot(run["steps"], run["norm"], label=f"{name} retraction")
        rows.append([name, number(run["norm"].max().item()), percent(run["accuracy"])])
    panel.set(xlabel="flow step", ylabel="norm of the state's rows")
    if panel.get_ylim()[1] > 30 * numbers["with"]["norm"].min() > 0:
        logarithmic(panel.yaxis)
    panel.legend()
    return [
        Plot("retraction", figure, "The median over examples, after each step."),
        Table(["Retraction", "Largest norm", "Exactly right"], rows),
        f"At one step, the norm without it is {number(widest_ratio(numbers))} times that with it.",
    ]
