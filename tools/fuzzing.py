"""What the fuzzers share: feeding mutants to a program that was built with ASan and UBSan."""

import itertools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

CPU_SECONDS = 120  # For a batch of mutants; far more than the limits allow.


def fail(path: Path, what: str) -> None:
    kept = Path(tempfile.mkdtemp(prefix="fuzz")) / path.name
    kept.write_bytes(path.read_bytes())
    sys.exit(f"{path.read_text(errors='replace'):.5000}\nerror: {what} on this, kept as {kept}")


def accepted_by(checker: str, paths: list[Path]) -> list[Path]:
    """`checker` reads paths from its standard input, and prints a verdict on each."""
    accepted = []
    for batch in itertools.batched(paths, 100):
        done = subprocess.run(
            ["sh", "-c", f"ulimit -t {CPU_SECONDS}; exec {checker}"],
            input="".join(f"{path}\n" for path in batch),
            stdout=subprocess.PIPE,
            text=True,
            check=False,
            # Leak checking needs ptrace, which containers often deny.
            env=os.environ | {"ASAN_OPTIONS": "detect_leaks=0:hard_rss_limit_mb=4000"},
        )
        verdicts = done.stdout.split()
        if done.returncode != 0:
            fail(batch[min(len(verdicts), len(batch) - 1)], f"{checker} gave {done.returncode}")
        accepted += [path for path, said in zip(batch, verdicts, strict=True) if said == "accepted"]

    print(f"{len(paths)} mutants, of which {len(accepted)} were accepted")
    if not len(paths) / 20 < len(accepted) < len(paths):
        sys.exit("error: the mutants must be a mix of right and wrong")
    return accepted
