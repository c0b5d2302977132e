"""How loop's time and memory grow with ten times the batch, the examples or the iterations."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from looplang import _runtime as runtime

from bench.libraries import Libraries
from bench.memory import Entry, peak_bytes
from bench.rows import Row
from bench.table import Table, mebibytes, milliseconds
from bench.timing import Work, median_seconds
from bench.training import random_batch

FACTOR = 10
ITERATIONS = 6


@dataclass(frozen=True)
class Load:
    row: Row
    iterations: int
    libraries: Libraries

    def entry(self) -> Entry:
        inputs = random_batch(self.row.subject.sizes, self.row.batch).inputs(self.row.subject.sizes)

        def enter() -> Work:
            model = runtime.Model(self.row.subject.library(self.libraries, "fused"), device="cpu")
            work: Work
            if self.row.training:
                model.set("batch", self.row.batch)
                model.set("segment_length", self.iterations)
                work = partial(runtime.Trainer(model).step, inputs)
            elif self.row.work == "iterate":
                work = partial(runtime.Slots(model, inputs).step, self.iterations)
            else:
                # Nothing converges or stalls, so every example runs to the cap.
                for name, value in dict(cap=self.iterations, tolerance=-1, min_step=-1).items():
                    model.set(name, value)
                work = partial(runtime.solve, model, inputs)
            work()
            return work

        return enter


class ScalingTable(Table):
    headings = [
        f"{FACTOR} times the",
        *("Time (ms)", "Then", "Ratio"),
        *("Peak (MiB)", "Then", "Ratio"),
    ]

    def caption(self) -> str:
        return (
            f"loop alone. Before it grows, each row does {ITERATIONS} iterations: of a batch that "
            "is held, of examples that are solved, or of a training step."
        )

    def measure(self, row: Row) -> Iterator[list[str]]:
        base = Load(row, ITERATIONS, self.libraries)
        wider = replace(base, row=replace(row, batch=FACTOR * row.batch))
        grown = {
            "examples" if row.work == "solve" else "batch": wider,
            "iterations": replace(base, iterations=FACTOR * ITERATIONS),
        }
        loads = [base, *grown.values()]
        seconds = median_seconds({load: load.entry()() for load in loads}, self.repeats)
        peaks = {load: peak_bytes(load.entry) for load in loads}
        for name, load in grown.items():
            yield [
                name,
                *(milliseconds(seconds[each]) for each in (base, load)),
                f"{seconds[load] / seconds[base]:.1f}",
                *(mebibytes(peaks[each]) for each in (base, load)),
                f"{peaks[load] / peaks[base]:.1f}",
            ]
