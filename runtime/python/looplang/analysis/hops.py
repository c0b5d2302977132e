"""On ProsQA, each vertex's logit at each step, grouped by its distance from the root."""

import itertools

import torch
from matplotlib import colormaps

from looplang.analysis.page import Block, Plot, panels
from looplang.analysis.rollout import marks, rollout
from looplang.analysis.subject import Inapplicable, Numbers, Subject

MARKS = 6  # The tokens after the vertices: start, edge, query, root, answer and padding.
UNREACHABLE, ABSENT = -1, -2
MOST_POINTS = 200


def distances(prompt: list[int], vertices: int) -> list[int]:
    """The prompt is: start, then `u v edge` for each edge, then `query c1 c2 root-mark root`."""
    query = prompt.index(vertices + 2)
    edges = [(u, v) for u, v, _ in itertools.batched(prompt[1:query], 3)]
    hops = dict.fromkeys(itertools.chain(*edges), UNREACHABLE)
    front, hop = {prompt[query + 4]}, 0
    while front:
        hops |= dict.fromkeys(front, hop)
        front, hop = {v for u, v in edges if u in front and hops[v] == UNREACHABLE}, hop + 1
    return [hops.get(vertex, ABSENT) for vertex in range(vertices)]


def measure(subject: Subject) -> Numbers:
    if subject.inference.kind() != "prosqa":
        raise Inapplicable("The data is not ProsQA.")
    vertices = subject.shapes["logits"][0] - MARKS
    # A solver that masks its logits can show what they were.
    name = "scores" if subject.shapes.get("scores") == [vertices] else "logits"
    steps = marks(int(subject.model.settings()["cap"]), MOST_POINTS)
    # By step and by hop, counted from the end for the two that are negative.
    totals, counts = torch.zeros(2, len(steps), vertices + 2, dtype=torch.float64)
    for indices in subject.batches():
        prompts = subject.inference.inputs(indices)["tokens"].tolist()
        hops = torch.tensor([distances(prompt, vertices) for prompt in prompts]) % (vertices + 2)
        for moment in rollout(subject, indices):
            if moment.iteration in steps:
                place, groups = steps.index(moment.iteration), hops[moment.rows].flatten()
                logits = moment.values([name])[name][:, :vertices].double().flatten()
                totals[place].index_add_(0, groups, logits)
                counts[place].index_add_(0, groups, torch.ones_like(logits))
    end = int(counts.sum(1).count_nonzero())
    means = (totals / counts)[:end].T
    return {
        "steps": steps[:end],
        "by_hop": [means[hop] for hop in range(vertices) if counts[0, hop]],
        "unreachable": means[UNREACHABLE],
    }


def show(numbers: Numbers) -> list[Block]:
    figure, (panel,) = panels(1, height=3.2)
    figure.set_figwidth(6.7)
    for hop, logits in enumerate(numbers["by_hop"]):
        colour = colormaps["viridis"](hop / len(numbers["by_hop"]))
        panel.plot(numbers["steps"], logits, ".-", color=colour, label=f"hop {hop}")
    panel.plot(numbers["steps"], numbers["unreachable"], ":", color="grey", label="unreachable")
    panel.set(xlabel="step", ylabel="mean logit")
    figure.legend(loc="outside right center")
    return [Plot("hops", figure, "The readout after each step. Hop 0 is the root.")]
