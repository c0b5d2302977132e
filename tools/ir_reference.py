"""Writes docs/ir-reference.md from the TableGen files in compiler/."""

import re
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs/ir-reference.md"


def tablegen(generator: str, source: Path) -> str:
    tool = shutil.which("mlir-tblgen")
    assert tool, "mlir-tblgen is not on PATH; use ./dev docs"
    includes = [f"-I{ROOT}", f"-I{Path(tool).parent.parent / 'include'}"]
    command = [tool, generator, *includes, str(source)]
    text = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return re.sub(r"<!--.*-->|\[TOC\]", "", text)


def render() -> str:
    parts = [
        "# Dialect and pass reference",
        "`./dev docs` writes this page from the `.td` files in `compiler/`. "
        "[The compiler](compiler.md) gives the order of the passes.",
    ]
    dialects = sorted(ROOT.glob("compiler/Dialect/*/*Ops.td"))
    names = [source.parent.name.lower() for source in dialects]
    parts.append(" · ".join([*(f"[{n}](#{n}-dialect)" for n in names), "[passes](#passes)"]))
    for source in dialects:
        parts.append(re.sub(r"(?m)^#", "##", tablegen("-gen-dialect-doc", source)))
    parts.append("## Passes")
    for source in sorted(ROOT.glob("compiler/*/Passes.td"), reverse=True):
        parts.append(tablegen("-gen-pass-doc", source))
    return re.sub(r"\n{3,}", "\n\n", "\n\n".join(parts)).strip() + "\n"


if __name__ == "__main__":
    PAGE.write_text(render())
