"""The Markdown report of a run, and the full log beside it."""

import os
import platform
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import torch

from cluster.parts import PARTS, Settings
from cluster.process import Transcript

FAILURE_LINES = 30


@dataclass
class Result:
    part: str
    status: str = "passed"
    failed: bool = False
    seconds: float = 0
    transcripts: list[Transcript] = field(default_factory=list)


def fenced(text: str) -> str:
    return f"```text\n{text.strip()}\n```"


def describe_host(settings: Settings) -> str:
    gpu = torch.cuda.get_device_name() if torch.cuda.is_available() else "no GPU"
    return (
        f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC; {gpu}; {len(os.sched_getaffinity(0))} cores; "
        f"Python {platform.python_version()}; PyTorch {torch.__version__}.\n"
        f"Device {settings.device}, precision {settings.precision}; parity is always in f32."
    )


def section(result: Result) -> list[str]:
    """Each command with its output, and with the end of its errors if it failed."""
    part, blocks = PARTS[result.part], []
    for command, output, errors, failure in result.transcripts:
        if part.quiet:
            output, errors = "", output + errors
        if part.markdown:
            blocks += [fenced(f"$ {command}"), output.strip()]
        else:
            blocks.append(fenced(f"$ {command}\n{output}"))
        if failure and errors.strip():
            blocks.append(fenced("\n".join(errors.splitlines()[-FAILURE_LINES:])))
    return [f"## {result.part}", *filter(None, blocks)] if blocks else []


def write_report(path: Path, host: str, results: list[Result]) -> None:
    summary = [
        "| Part | Result | Seconds |",
        "| --- | --- | ---: |",
        *(f"| {result.part} | {result.status} | {result.seconds:.0f} |" for result in results),
    ]
    sections = [block for result in results for block in section(result)]
    path.write_text("\n\n".join(["# loop", host, "\n".join(summary), *sections]) + "\n")
    transcripts = [transcript for result in results for transcript in result.transcripts]
    log_of(path).write_text("".join(f"$ {t.command}\n{t.output}{t.errors}\n" for t in transcripts))


def log_of(report: Path) -> Path:
    return report.with_name(f"{report.stem}-log.txt")
