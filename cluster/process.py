"""Runs a command against a deadline."""

import contextlib
import os
import shlex
import signal
import subprocess
import tempfile
import time
from typing import NamedTuple

from bench.libraries import ROOT
from cluster.parts import Command, environment


class Transcript(NamedTuple):
    command: str
    output: str
    errors: str
    failure: str | None


def run(command: Command, deadline: float) -> Transcript:
    """`deadline` is on the clock of time.monotonic. Keeps what was printed before it."""
    words = [str(word) for word in command]
    with (
        tempfile.TemporaryFile("w+", errors="replace") as output,
        tempfile.TemporaryFile("w+", errors="replace") as errors,
    ):
        try:
            process = subprocess.Popen(
                words, cwd=ROOT, env=environment(), stdout=output, stderr=errors, process_group=0
            )
            failure = wait(process, deadline)
        except FileNotFoundError:
            advice = "; run the build part first" if words[0] == "loop" else ""
            failure = f"failed: {words[0]} was not found{advice}"
        output.seek(0)
        errors.seek(0)
        return Transcript(shlex.join(words), output.read(), errors.read(), failure)


def wait(process: subprocess.Popen[bytes], deadline: float) -> str | None:
    """Gives the failure, if any. Leaves nothing of the process's group to hold the GPU."""
    try:
        status = process.wait(deadline - time.monotonic())
        return f"failed with status {status}" if status else None
    except subprocess.TimeoutExpired:
        return "ran out of time"
    finally:
        # Ninja's compilers have groups of their own, so it must be let to stop them.
        with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, signal.SIGTERM)
            process.wait(1)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
