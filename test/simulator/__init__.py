"""A stand-in for a GPU, which runs a program's generated CUDA kernels on the CPU.

The kernels' LLVM IR is retargeted to the host, with calls into Warp.cpp in place of NVVM's special
registers, shuffles and barriers. That checks indexing, alignment, arithmetic and how threads wait
for each other. It does not check the NVPTX back end, races between blocks, or speed.

The device has tensors of its own (Tensors.cpp). As with a GPU's, the host cannot read their memory
or mix them with its own, and a graph cannot wait for them.
"""

import ctypes
import re
import shutil
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import torch

DEVICE = "ve:0"
TARGETS = {"f32": "cuda", "bf16": "cuda_bf16"}
WARP = Path(__file__).with_name("Warp.cpp")
TENSORS = Path(shutil.which("loopc") or "").with_name("libSimulatedTensors.so")

# Autograd makes a thread for each device that it knows of at its first backward pass.
torch.ops.load_library(TENSORS)

RETARGETING = [
    (r"^target (datalayout|triple) = .*$", ""),
    (r"\bptx_kernel ", ""),
    # The attributes of a declaration say that it has no effects, which its stand-in does have.
    (r"^(declare .*@llvm\.nvvm\..*\)) #\d+$", r"\1"),
    (r"@llvm\.nvvm\.read\.ptx\.sreg\.(\w+)\.(\w)", r"@simulated_\1_\2"),
    (r"@llvm\.nvvm\.shfl\.sync\.bfly\.f32", "@simulated_butterfly"),
    (r"@llvm\.nvvm\.barrier\.cta\.sync\.aligned\.all", "@simulated_barrier"),
]
KERNEL = re.compile(r"^define void @(\w+)\((.*)\) .*?\{$([\s\S]*?)^\}", re.MULTILINE)


class Counts(NamedTuple):
    waits: int
    graph_runs: int


def count(work: Callable[[], object]) -> Counts:
    """How often the host waits for the device during the work, and how many graphs it runs."""
    counters = [getattr(ctypes.CDLL(TENSORS), f"simulated_{name}") for name in Counts._fields]
    before = [counter() for counter in counters]
    work()
    return Counts(*(counter() - start for counter, start in zip(counters, before, strict=True)))


def entry_point(name: str, parameters: str) -> str:
    """A function that takes a kernel's arguments as cuLaunchKernel does."""
    types = [parameter.rsplit(" ", 1)[0] for parameter in parameters.split(", ")]
    loads = "".join(
        f"  %at{i} = getelementptr ptr, ptr %arguments, i64 {i}\n"
        f"  %address{i} = load ptr, ptr %at{i}\n"
        f"  %value{i} = load {kind}, ptr %address{i}\n"
        for i, kind in enumerate(types)
    )
    values = ", ".join(f"{kind} %value{i}" for i, kind in enumerate(types))
    call = f"  call void @{name}({values})\n"
    return f"define void @enter_{name}(ptr %arguments) {{\n{loads}{call}  ret void\n}}\n"


def kernel_table(ir: str) -> str:
    """`simulated_kernels` of Warp.cpp, and what it points to."""
    text, rows = "", []
    for name, parameters, body in KERNEL.findall(ir):
        text += entry_point(name, parameters)
        text += f'@name_{name} = private constant [{len(name) + 1} x i8] c"{name}\\00"\n'
        waits = int("@simulated_butterfly" in body or "@simulated_barrier" in body)
        buffers = len(parameters.split(", ")) // 2
        rows.append(f"%Kernel {{ptr @name_{name}, ptr @enter_{name}, i64 {buffers}, i64 {waits}}}")
    rows.append("%Kernel zeroinitializer")
    table = f"@simulated_kernels = constant [{len(rows)} x %Kernel] [{', '.join(rows)}]\n"
    return "%Kernel = type {ptr, ptr, i64, i64}\n" + text + table


def build(source: Path, flags: Sequence[str], precision: str, folder: Path) -> Path:
    """A shared object with `loop_simulate`, for the library that loopc makes with `flags`."""
    command = ["loopc", str(source), *flags, "--emit=llvm", f"--target={TARGETS[precision]}"]
    ir = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    for pattern, replacement in RETARGETING:
        ir = re.sub(pattern, replacement, ir, flags=re.MULTILINE)

    kernels, simulator = folder / f"kernels-{precision}.o", folder / f"simulator-{precision}.so"
    generate = ["llc", "-O0", "-mcpu=x86-64-v3", "-relocation-model=pic", "-filetype=obj"]
    subprocess.run([*generate, "-o", kernels], input=ir + kernel_table(ir), check=True, text=True)
    link = ["g++", "-std=c++20", "-O1", "-shared", "-fPIC", "-Wl,-Bsymbolic", "-Wl,-z,defs"]
    inputs = [f"-I{WARP.parents[2]}", WARP, kernels, "-Wl,--no-as-needed", TENSORS]
    subprocess.run([*link, f"-Wl,-rpath,{TENSORS.parent}", *inputs, "-o", simulator], check=True)
    return simulator
