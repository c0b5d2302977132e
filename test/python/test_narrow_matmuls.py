"""`loopc --matmul` rounds as the manual says, and does nothing else."""

from pathlib import Path

import pytest
import torch
from looplang import _runtime as runtime
from support.commands import SMALL, small_run
from support.programs import Compile
from torch import Tensor

PRODUCT = """solver product(rows = 1, inputs = 1, outputs = 1) {
  input x: float[rows, inputs]
  param weight = normal([outputs, inputs])
  state y = zeros([rows, outputs])
  iterate at most 1 { y = linear(x + y[:, :1], weight) }
  readout result = y
}
"""
FEATURES = {"bf16": "avx512_bf16", "int8": "avx512_vnni"}


def rounded(rows: Tensor, kind: str) -> Tensor:
    if kind == "bf16":
        return rows.bfloat16().double()
    scale = rows.abs().amax(-1, keepdim=True).clamp(min=1e-30).double() / 127
    return (rows / scale).round() * scale


@pytest.mark.parametrize("kind", FEATURES)
@pytest.mark.parametrize(("rows", "inputs", "outputs"), [(3, 16, 16), (29, 80, 112), (50, 96, 192)])
def test_product(kind: str, rows: int, inputs: int, outputs: int, library: Compile) -> None:
    if FEATURES[kind] not in Path("/proc/cpuinfo").read_text().split():
        pytest.skip(f"needs {FEATURES[kind]}")
    sizes = [f"-Drows={rows}", f"-Dinputs={inputs}", f"-Doutputs={outputs}"]
    model = runtime.Model(library(PRODUCT, "--matmul", kind, *sizes))

    def away_from_ties(*shape: int) -> Tensor:
        values = torch.randint(-126, 127, shape) + 0.8 * (torch.rand(shape) - 0.5)
        values[..., 3] = -127
        return values * 10 ** torch.randn(*shape[:-1], 1)

    x, weight = away_from_ties(2, rows, inputs), away_from_ties(outputs, inputs)
    x[0, 0], weight[5] = 0, 0
    x[1, 1, -1] = torch.tensor(-1).int().view(torch.float32)  # The NaN with every bit set.
    model.set_parameter("weight", weight)
    result = runtime.solve(model, {"x": x}).readouts["result"]

    size = (x.norm(dim=-1, keepdim=True) * weight.norm(dim=-1)).clamp(min=1e-20)
    expected = rounded(x, kind) @ rounded(weight, kind).T
    torch.testing.assert_close(
        result / size.double(), expected / size, atol=1e-6, rtol=0, equal_nan=True
    )
    assert result[1, 1].isnan().all() and ((result - x @ weight.T) / size)[0].abs().max() > 1e-4


def test_predictions_of_two_types_do_not_mix(library: Compile, tmp_path: Path) -> None:
    if FEATURES["int8"] not in Path("/proc/cpuinfo").read_text().split():
        pytest.skip(f"needs {FEATURES['int8']}")
    run = small_run(library, tmp_path)
    run.train()
    flags = ["--data", run.data, "--limit", 1, "--out", tmp_path / "scores"]
    run.command("eval", *flags)
    narrow = run._replace(library=library(SMALL, "--matmul", "int8"))
    assert "precision" in narrow.command("eval", *flags, status=1)
