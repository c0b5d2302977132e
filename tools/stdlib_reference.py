"""Writes docs/stdlib-reference.md from the doc comments in stdlib/."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs/stdlib-reference.md"

DECLARATION = re.compile(r"( *)(fn|module|solver|let) (\w+)")
INTERFACE = re.compile(r" +((?:option|input|target) .*|(?:readout|metric) \w+)")


@dataclass
class Entry:
    name: str
    header: str
    doc: str
    members: list["Entry"] = field(default_factory=list)
    interface: list[str] = field(default_factory=list)
    """A solver's own options, inputs and results."""


def header_of(text: str) -> str:
    """A declaration, up to its body."""
    depth = 0
    for index, character in enumerate(text):
        depth += (character in "([") - (character in ")]")
        if depth == 0 and character in "={":
            return " ".join(text[:index].split())
    raise ValueError(f"no body in {text.splitlines()[0]!r}")


def parse(source: str) -> tuple[str, list[Entry]]:
    """A file's own doc comment, and its declarations."""
    lines, entries, comment, about = source.splitlines(), list[Entry](), [], ""
    for number, line in enumerate(lines):
        if line.lstrip().startswith("##"):
            comment.append(line.strip().removeprefix("##").strip())
            continue
        doc, comment = "\n".join(comment), []
        if not line and not entries:
            about = about or doc
        elif (declared := DECLARATION.match(line)) and (doc or not declared[1]):
            entry = Entry(declared[3], header_of("\n".join(lines[number:])), doc)
            (entries[-1].members if declared[1] else entries).append(entry)
        elif (stated := INTERFACE.match(line)) and entries[-1].header.startswith("solver"):
            entries[-1].interface.append(stated[1])
    return about, entries


def describe(entry: Entry) -> Iterator[str]:
    header = textwrap.wrap(entry.header, 100, subsequent_indent="    ")
    yield f"### {entry.name}"
    yield "\n".join(["```", *header, *(f"  {line}" for line in entry.interface), "```"])
    yield entry.doc
    if entry.members:
        yield "\n".join(
            f"- `{member.header.removeprefix('fn ')}`: {' '.join(member.doc.split())}"
            for member in entry.members
        )


def read_stdlib() -> dict[str, tuple[str, list[Entry]]]:
    files = sorted((ROOT / "stdlib").glob("*.loop"), key=lambda f: (f.stem != "prelude", f.stem))
    return {file.stem: parse(file.read_text()) for file in files}


def render() -> str:
    files = read_stdlib()
    parts = [
        "# Standard library reference",
        "`./dev docs` writes this page from the doc comments in `stdlib/`. "
        "[The models](stdlib.md) is the guide.",
        " · ".join(f"[{name}](#std{name})" for name in files),
    ]
    for name, (about, entries) in files.items():
        parts += [f"## std.{name}", about, *(part for e in entries for part in describe(e))]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render())
