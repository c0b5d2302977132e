"""Reads a CUDA target at `--emit=vector`, and lists the kernels that move rows in pieces."""

import re
import sys

module = sys.stdin.read()
phases = re.findall(r"loop\.phase step(?:_backward)? \{\n(.*?)\n    \}", module, re.DOTALL)
launches = re.findall(r"@((?:row|geodesic|draw)_\d+)\(.*", "\n".join(phases))
wide = {name for name in launches if re.search(rf"@{name}\(.*memref<[\dx]*\d\dxb?f\d\d>", module)}


def has_wide_accesses(name):
    body = re.search(rf"llvm\.func @{name}\(.*?llvm\.return", module, re.DOTALL)[0]
    accesses = re.findall(r"llvm\.(?:load|store) .*alignment = (\d+).*ptr<1>", body)
    # One that is neither 16 bytes nor a single f32 is a piece of a row.
    return "16" in accesses and set(accesses) <= {"16", "4"}


pieces = sorted(name for name in wide if not has_wide_accesses(name))
print(f"kernels of step and step_backward with wide rows: {len(wide)}; ", end="")
print(f"without 16-byte accesses: {pieces}")
