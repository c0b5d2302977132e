"""The same work through the runtime that the `loop` command uses, and through `looplang`."""

from collections.abc import Iterator
from typing import ClassVar

import looplang
import torch
from looplang import _runtime as runtime

from bench.rows import Row
from bench.table import ROW_NAMES, Table, milliseconds
from bench.timing import Work, median_seconds
from bench.training import random_batch


class InterfaceTable(Table):
    headings: ClassVar[list[str]] = ["Command (ms)", "Python (ms)", "Ratio", "Added by a call (µs)"]

    def caption(self) -> str:
        return f"{ROW_NAMES} Python takes one iteration a call, and trains with torch.optim.AdamW."

    def measure(self, row: Row) -> Iterator[list[str]]:
        library = row.subject.library(self.libraries, "fused")
        model, solver = self.target.load(library), looplang.load(library).to(self.target.device)
        inputs = random_batch(row.subject.sizes, row.batch).inputs(row.subject.sizes)
        bf16 = torch.autocast(
            "cuda", enabled=self.target.is_gpu and self.target.precision == "bf16"
        )
        rivals: dict[str, Work]
        if row.training:
            model.set("batch", row.batch)
            trainer, optimizer = (
                runtime.Trainer(model),
                torch.optim.AdamW(solver.parameters(), fused=True),
            )

            def train() -> None:
                optimizer.zero_grad()
                with bf16:
                    loss = solver(inputs).loss
                loss.mean().backward()
                optimizer.step()

            rivals = {"command": lambda: trainer.step(inputs), "python": train}
        else:
            with bf16:
                slots, state = runtime.Slots(model, inputs), solver.eval().init(inputs)
            slots.step()
            difference = (
                (solver.step(state).logits.cpu() - slots.read().readouts["logits"]).abs().max()
            )
            self.require_agreement("the two", difference.item())
            rivals = {
                "command": slots.step,
                "python": lambda: solver.step(state),
                "empty": lambda: solver.step(state, 0),
            }
        seconds = median_seconds(rivals, self.repeats)
        yield [
            milliseconds(seconds["command"]),
            milliseconds(seconds["python"]),
            f"{seconds['python'] / seconds['command']:.2f}",
            f"{1e6 * seconds['empty']:.1f}" if "empty" in seconds else "",
        ]
