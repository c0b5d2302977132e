"""Where the rivals run, and at what precision."""

import argparse
import platform
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import torch
from looplang import _runtime as runtime

MATMUL_DTYPES = {"f32": torch.float32, "bf16": torch.bfloat16}


@dataclass(frozen=True)
class Target:
    device: str
    precision: Literal["bf16", "f32"]
    """Of matmuls and attention. States, parameters and all other arithmetic are f32."""

    @property
    def is_gpu(self) -> bool:
        return self.device == "cuda"

    @property
    def matmul_dtype(self) -> torch.dtype:
        return MATMUL_DTYPES[self.precision]

    def load(self, library: Path) -> runtime.Model:
        return runtime.Model(library, device=self.device, precision=self.precision)

    def describe(self) -> str:
        if self.is_gpu:
            return f"{torch.cuda.get_device_name()}, {self.precision}, PyTorch {torch.__version__}"
        name = re.search(r"^model name\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
        return (
            f"{name[1] if name else platform.machine()} "
            f"({torch.backends.cpu.get_cpu_capability()}), {runtime.threads()} threads, "
            f"PyTorch {torch.__version__}"
        )


def add_device_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu", help="(default: cpu)")
