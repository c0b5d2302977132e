"""Runs the programs in docs/errors.md, and writes what loopc says of them back to that page.

An entry is written by hand as a `diff` block. Its heading and the `text` block after it are
generated. The page's first section gives the notation.
"""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from difflib import unified_diff
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs/errors.md"

ENTRY = re.compile(r"^(?:### .*\n\n)?```diff\n((?s:.*?))```\n(?:\n```text\n(?s:.*?)```\n)?", re.M)
MESSAGE = re.compile(r"(?:error|warning): (.*)")
CAPS = "ulimit -t 20; ulimit -d 4000000"  # Seconds of CPU time, and KiB of memory.
OLD_LIBRARY = b"\x7fELF, the library from before"

STRING = r'(?:"(?:[^"\\]|\\.)*"\s*)+'
# The calls that make a message.
FOR_USERS = r"\b(?:Error(?: error)?|Warning|fail|createStringError|forbid|mismatch)\("
FOR_CONTRIBUTORS = r"\bemitOpError\("


def side(diff: str, sign: str) -> str:
    """The wrong program for `-`, and the repaired one for `+`."""
    text = "".join(line[1:] + "\n" for line in diff.splitlines() if line[:1] in (" ", "", sign))
    return re.sub(
        r"‹([^›]*)›×(\d+)",
        lambda run: "".join(
            run[1].replace("{n}", str(n)).replace("{n+1}", str(n + 1)) for n in range(int(run[2]))
        ),
        text,
    )


@cache
def run(program: str) -> tuple[int, str]:
    command = "loopc main.loop"
    if given := re.match(r"\$ (.*)\n", program):
        command, program = given[1], program[given.end() :]
    _, *files = re.split(r"(?m)^# ([\w/]+\.loop)\n", "# main.loop\n" + program)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for path, text in zip(files[::2], files[1::2], strict=True):
            (folder / path).write_text(text)
        (folder / "main.so").write_bytes(OLD_LIBRARY)
        done = subprocess.run(
            ["sh", "-c", f"{CAPS}; {command}"],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode != 0 and (folder / "main.so").read_bytes() != OLD_LIBRARY:
            sys.exit(f"error: a failed compile replaced the library:\n{program}")
    return done.returncode, done.stderr


def render_entry(diff: str) -> str:
    status, said = run(side(diff, "-"))
    first = MESSAGE.search(said)
    if not first or status != int("error: " in said):
        sys.exit(f"error: this gave status {status} and {said or 'no message'}\n{diff}")
    if (repaired := run(side(diff, "+"))) != (0, ""):
        sys.exit(f"error: this repair does not compile cleanly:\n{diff}{repaired[1]}")
    # Excerpts would repeat the program, and the stdlib's lines move.
    said = re.sub(r"(?m)^ *\d* \| .*\n", "", said)
    said = re.sub(r"(?m)^(stdlib/\w+\.loop):\d+:\d+", r"\1", said)
    heading = re.sub(r"([*<\\])", r"\\\1", first[1])
    return f"### {heading}\n\n```diff\n{diff}```\n\n```text\n{said}```\n"


def render() -> str:
    page = PAGE.read_text()
    diffs = ENTRY.findall(page)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        entries = dict(zip(diffs, pool.map(render_entry, diffs), strict=True))
    return ENTRY.sub(lambda entry: entries[entry[1]], page)


def messages_in(code: str, call: str) -> Iterator[str]:
    """The first line of each message that `call` makes, with `{}` for what varies."""
    for statement in re.findall(rf'{call}((?:{STRING}|(?!\.(?:help|note)\()[^";])*)', code):
        pieces = re.findall(rf"((?:\+|<<)\s*)?({STRING})", statement)
        joined = [strings for i, (operator, strings) in enumerate(pieces) if operator or i == 0]
        message = "{}".join(re.sub(r'"\s+"', "", strings.strip())[1:-1] for strings in joined)
        yield message.split("\\n")[0].replace('\\"', '"')


def missing_from(text: str, call: str) -> list[str]:
    """The messages that lang/ and compiler/ make by `call`, and that `text` does not show."""
    return [
        f"{path.relative_to(ROOT)}: {message}"
        for path in sorted([*ROOT.glob("lang/*.cpp"), *ROOT.glob("compiler/**/*.cpp")])
        for message in messages_in(path.read_text(), call)
        if not re.search(".*".join(map(re.escape, re.split(r"\{[^{}]*\}", message))), text)
    ]


def check() -> None:
    page = PAGE.read_text()
    if changes := "".join(unified_diff(page.splitlines(True), render().splitlines(True))):
        sys.exit(
            f"{changes}error: loopc disagrees with {PAGE.name}; if it is right, run ./dev docs"
        )
    if missing := missing_from(page, FOR_USERS):
        sys.exit("\n".join([f"error: these need an entry in {PAGE.name}:", *missing]))
    tests = "".join(path.read_text() for path in ROOT.glob("test/compiler/**/*.mlir"))
    if missing := missing_from(tests, FOR_CONTRIBUTORS):
        sys.exit("\n".join(["error: these need a test in test/compiler:", *missing]))


if __name__ == "__main__":
    if sys.argv[1:] == ["--check"]:
        check()
    else:
        PAGE.write_text(render())
