"""A solver between an ordinary PyTorch encoder and loss.

Each example is a row of numbers, and each cell is to say whether any cell up to it is above 1.5.
The encoder sees one cell at a time, so only the solver can carry that along the row.
"""

import looplang
import torch
from torch import Tensor, nn

CELLS, WIDTH = 12, 32

SOURCE = """
import std.layers, std.transformer

solver spread(cells = 12, d = 32) {
  geometry sphere(d)
  option cap = 30
  input features: float[cells, d]

  let conv = CausalConvolution(d, taps = 2)
  let mlp = SwiGlu(Linear(d, 2 * d), Linear(d, d))
  let x = retract(features)
  state z: point = x

  iterate at most cap {
    inject u = toward(z, x, 0.3)
    block p = retract(u + mlp(sqrt(d) * conv(u)))
    halt converged if max(versine(z, p)) < 1e-3
    damp z = p
  }
  readout z = z
}
"""


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.Sequential(nn.Linear(1, WIDTH), nn.GELU(), nn.Linear(WIDTH, WIDTH))
        self.solver = looplang.compile(SOURCE, cells=CELLS, d=WIDTH)
        self.head = nn.Linear(WIDTH, 1)

    def forward(self, numbers: Tensor) -> Tensor:
        solved = self.solver(features=self.encoder(numbers.unsqueeze(-1)))
        return 8 * self.head(solved.z).squeeze(-1)


def examples(count: int) -> tuple[Tensor, Tensor]:
    numbers = torch.randn(count, CELLS)
    return numbers, (numbers.cummax(-1).values > 1.5).float()


def main() -> None:
    torch.manual_seed(0)
    network = Network()
    optimizer = torch.optim.AdamW(network.parameters(), lr=3e-3)
    for _ in range(400):
        numbers, truth = examples(32)
        loss = nn.functional.binary_cross_entropy_with_logits(network(numbers), truth)
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimizer.step()

    with torch.no_grad():
        numbers, truth = examples(1000)
        print(f"{((network(numbers) > 0) == truth).float().mean():.3f} of the cells are right")


if __name__ == "__main__":
    main()
