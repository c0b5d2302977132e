"""loop trace"""

import argparse
import math
from pathlib import Path
from tokenize import TokenError

import numpy as np
import torch
from torch import Tensor

from looplang.analysis import command
from looplang.analysis.rollout import at_start, rollout
from looplang.analysis.subject import Subject

MOST_GIB = 4
ALWAYS_HELD = ["example", "iteration", "iterations", "status"]


def read_start(subject: Subject, state: str, source: str, first: int, indices: list[int]) -> Tensor:
    """A state's start for `indices`, which begin at place `first` among the examples."""
    if state not in subject.state_shapes:
        raise ValueError(f"'{state}' is not a state: {', '.join(subject.state_shapes)} are")
    shape = subject.state_shapes[state]
    if not source.lower().endswith(".npy"):
        name = source.removeprefix("-")
        if name not in subject.shapes and Path(source).is_file():
            raise ValueError(f"{source} is not an .npy file; write the start with numpy.save")
        subject.require_values([name])
        if subject.shapes[name] != shape:
            raise ValueError(f"'{name}' is {subject.shapes[name]}, but '{state}' is {shape}")
        return at_start(subject, indices, name) * (1 if name == source else -1)

    try:
        stored = np.lib.format.open_memmap(source, mode="r")
    except (EOFError, SyntaxError, TokenError, ValueError) as error:
        raise ValueError(f"{source} is not an array that numpy.save wrote: {error}") from None
    whole = [len(subject.indices), *shape]
    if list(stored.shape) not in (shape, whole) or stored.dtype.kind not in "fiub":
        raise ValueError(
            f"{source} is {stored.dtype}{list(stored.shape)}, "
            f"but '{state}' takes real numbers of shape {shape} or {whole}"
        )
    rows = np.broadcast_to(stored, whole)[first : first + len(indices)]
    start = torch.tensor(rows.astype("f8")).float()
    if not start.isfinite().all():
        raise ValueError(f"{source} holds a number that is not finite as an f32")
    return start


def check_size(subject: Subject, names: list[str], length: int) -> None:
    floats = sum(math.prod(subject.shapes[name]) for name in names) * len(subject.indices) * length
    if (size := 4 * floats / 2**30) > MOST_GIB:
        raise ValueError(
            f"the trace would take {size:,.1f} GiB or more, and the limit is {MOST_GIB}; "
            "use --limit, --every or --set cap=N, or record smaller values"
        )


def record(subject: Subject, names: list[str], flags: argparse.Namespace) -> dict[str, np.ndarray]:
    examples, cap = len(subject.indices), int(subject.model.settings()["cap"])
    check_size(subject, names, cap // flags.every if flags.no_halt else 1)
    iterations, status = np.zeros(examples, np.int64), [""] * examples
    pieces, first = [], 0
    for indices in subject.batches():
        starts = {s: read_start(subject, s, source, first, indices) for s, source in flags.start}
        for moment in rollout(subject, indices, starts=starts, halting=not flags.no_halt):
            for row, ending in moment.endings.items():
                iterations[first + row], status[first + row] = moment.iteration, ending
            if moment.iteration % flags.every == 0:
                place = moment.iteration // flags.every - 1
                check_size(subject, names, place + 1)
                pieces.append((first + moment.rows.numpy(), place, moment.values(names)))
        first += len(indices)

    if (length := int(iterations.max()) // flags.every) == 0:
        raise ValueError(f"no example reached iteration {flags.every}; lower --every")
    arrays = {n: np.full([examples, length, *subject.shapes[n]], np.nan, "f4") for n in names}
    while pieces:
        rows, place, values = pieces.pop()
        for name, value in values.items():
            arrays[name][rows, place] = value.numpy()
    columns = [subject.indices, flags.every * np.arange(1, length + 1), iterations, status]
    return arrays | dict(zip(ALWAYS_HELD, map(np.asarray, columns), strict=True))


def trace(flags: argparse.Namespace) -> None:
    names = list(dict.fromkeys(" ".join(flags.record).replace(",", " ").split()))
    if not names:
        raise ValueError("--record needs a name")
    subject = Subject(flags.LIB, flags, scored=False)
    subject.require_values(names)
    # numpy.savez would take the last two for arguments of its own.
    if taken := set(names) & {*ALWAYS_HELD, "file", "allow_pickle"}:
        raise ValueError(f"a trace cannot hold a value named '{min(taken)}'; rename it")
    for source in [flags.data, *dict(flags.start).values()]:
        if flags.out.exists() and Path(source).exists() and flags.out.samefile(source):
            raise ValueError(f"--out would overwrite {source}")
    arrays = record(subject, names, flags)
    with command.replacing(flags.out) as draft:
        np.savez(draft, **arrays)  # type: ignore[arg-type]
    print(f"Wrote {', '.join(f'{n} {list(arrays[n].shape)}' for n in names)} to {flags.out}.")


def main(arguments: list[str]) -> int:
    parser = command.new_parser("trace", "Records named values at each iteration.")
    add = parser.add_argument
    add("LIB", type=Path, help="a library that loopc wrote")
    add("--record", action="append", required=True, metavar="NAME,...", help="what to record")
    add("--out", type=command.output(".npz"), required=True, metavar="FILE.npz")
    add("--no-halt", action="store_true", help="run every example to the cap")
    add("--every", type=command.count, default=1, metavar="N", help="record each Nth iteration")
    add(
        "--start",
        action="append",
        default=[],
        type=command.assignment,
        metavar="STATE=FROM",
        help="start a state from a value of the program (x), its negation (-x) or a .npy file",
    )
    return command.run(trace, parser.parse_args(arguments))
