"""Solves one Sudoku in eager PyTorch: `python -m bench.solve_one PICKLED_PEER PUZZLE_FILE`."""

import sys
from pathlib import Path

import torch

from bench.peers.peer import Batch


@torch.inference_mode()
def main(pickled_peer: str, puzzle_file: str) -> None:
    torch.manual_seed(0)
    model = torch.load(pickled_peer, weights_only=False).eval()
    tokens = torch.tensor([[int(digit) + 1 for digit in Path(puzzle_file).read_text().strip()]])
    batch = Batch(tokens, torch.zeros(1, dtype=torch.long), tokens)
    state, constants = model.admit(batch, model.draws(1)), model.constants(batch, {})
    for _ in range(model.options.cap):
        state = model(state, *constants)
        if model.halts(state):
            break
    print(*(model.read(state)[0][0].argmax(-1) - 1).clamp_min(0).tolist(), sep="")


if __name__ == "__main__":
    main(*sys.argv[1:])
