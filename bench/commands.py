"""Runs the programs that the benchmarks need."""

import subprocess


def output_of(*words: object) -> str:
    command = [str(word) for word in words]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        raise RuntimeError(f"{' '.join(command)} exited with {result.returncode}\n{result.stderr}")
    return result.stdout
