"""Mutates puzzle files, arrays and checkpoints' headers, and fails if one upsets a reader."""

import argparse
import io
import json
import random
import re
import subprocess
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import safetensors.numpy

from tools.fuzzing import accepted_by

NUMBERS = [b"0", b"-1", b"31", b"1e9", b"4.3E+78", *(b"%d" % 2**n for n in (31, 32, 62, 63, 64))]
SNIPPETS = [*(bytes([byte]) for byte in b'\0\t\n\r ",;.#S[]{}()\xff'), b"\xef\xbb\xbf", b"null"]

type Wrap = Callable[[bytes], bytes]


def generated(*flags: str) -> bytes:
    return subprocess.check_output(["loop", "data", *flags, "--count", "2"])


def npy(array: np.ndarray) -> bytes:
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def zipped(member: bytes, method: int = zipfile.ZIP_DEFLATED) -> bytes:
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("tokens.npy"), member, method)
    return file.getvalue()


def corpus() -> list[tuple[bytes, Wrap]]:
    """Each seed, and what encloses it. That keeps lengths and checksums right around a mutant."""
    sudoku, maze = generated("sudoku"), generated("maze", "--side", "8")
    board = sudoku.splitlines()[1].split(b",")[0]
    drawn = b"\n".join(b" | ".join(re.findall(b"...", row)) for row in re.findall(b".{9}", board))
    pair = {"input": [[1, 2], [3, 4]], "output": [[5]]}
    task = {"train": [pair], "test": [pair]}
    array = np.arange(6).reshape(2, 3)
    arrays = [npy(array.astype(code)) for code in ["u1", ">i8", "f2", "?"]] + [npy(array.T)]
    tensors = safetensors.numpy.save({"a": array, "b": array.astype("f4")}, {"step": "1"})
    header_end = 8 + int.from_bytes(tensors[:8], "little")

    texts = [sudoku, board + b"\n", drawn, maze, generated("prosqa")]
    texts += [json.dumps(task).encode(), json.dumps({"name": task}, indent=1).encode()]
    files = [*texts, *arrays, tensors, zipped(arrays[0]), zipped(arrays[1], zipfile.ZIP_STORED)]
    return [
        *((file, bytes) for file in files),
        (sudoku, lambda text: text.decode("latin-1").encode("utf-16")),
        (arrays[1], zipped),
        (tensors[8:header_end], lambda h: len(h).to_bytes(8, "little") + h + tensors[header_end:]),
    ]


def mutate(seed: bytes, draw: random.Random) -> bytes:
    data = bytearray(seed)
    for _ in range(draw.choice([1, 1, 2, 4])):
        at, other = (draw.randrange(len(data) + 1) for _ in range(2))
        number = draw.choice([m.span() for m in re.finditer(rb"\d+", data)] or [(at, at)])
        (start, end), new = draw.choice(
            [
                (number, draw.choice(NUMBERS)),
                ((at, at + 1), draw.randbytes(1)),
                ((at, at + 4), draw.choice([b"\xff\xff\xff\xff", b"\xff\xff\xff\x7f", bytes(4)])),
                ((at, at + draw.choice([0, 1])), draw.choice(SNIPPETS) * draw.choice([1, 1, 5000])),
                ((at, at), data[other : other + draw.randrange(200)]),
                ((at, at + draw.choice([1, 9, len(data)])), b""),
            ]
        )
        data[start:end] = new
    return bytes(data)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=2000)
    args = parser.parse_args()

    seeds, draw = corpus(), random.Random(args.seed)
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder) / f"mutant{i}" for i in range(args.count)]
        for path in paths:
            seed, wrap = draw.choice(seeds)
            path.write_bytes(wrap(mutate(seed, draw)))
        accepted_by("read_sanitized", paths)


if __name__ == "__main__":
    main()
