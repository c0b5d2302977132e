"""How near the program's choice among restarts comes to Pass@K."""

from looplang.analysis.page import Block, Plot, Table, logarithmic, panels, percent
from looplang.analysis.steps import doublings
from looplang.analysis.subject import Inapplicable, Numbers, Subject, share


def measure(subject: Subject) -> Numbers:
    if not subject.has_restarts:
        raise Inapplicable("The solver has no `restarts`.")
    subject.need_verdicts()
    counts = doublings(subject.flags.most_restarts)
    runs = [subject.predict(subject.variant({"restarts": count})) for count in counts]
    return {
        "restarts": counts,
        "selected": [share(run) for run in runs],
        "passed": [share(run, "passed" if "passed" in run[0] else "exact") for run in runs],
    }


def show(numbers: Numbers) -> list[Block]:
    figure, (panel,) = panels(1)
    figure.set_figwidth(5)
    rows = []
    for key, label, style in [("passed", "Pass@K", "o:"), ("selected", "Selected", ".-")]:
        panel.plot(numbers["restarts"], numbers[key], style, label=label)
        rows.append([label, *map(percent, numbers[key])])
    panel.set(xlabel="restarts K", ylabel="share exactly right")
    logarithmic(panel.xaxis, 2)
    panel.legend()
    caption = (
        "Pass@K counts an example if any restart is right. The program's `select`, which is the "
        "margin in UFM, must pick one without the solution."
    )
    return [Plot("restarts", figure, caption), Table(["K", *map(str, numbers["restarts"])], rows)]
