"""`loop import`: turns a released checkpoint into weights for a library."""

import argparse
import contextlib
import json
import pickle
import re
import sys
from pathlib import Path

import torch
import yaml  # type: ignore[import-untyped]
from torch import Tensor

from looplang import _runtime, released
from looplang.released import Values

CONFIG = "all_config.yaml"
IMPORTED = "imported.safetensors"
# Those of the stdlib's rotary schemes that the authors' "rope" stands for.
PUBLISHED_POSITIONS = {"sequence_angles", "ufm_angles"}


def find_file(checkpoint: Path) -> Path:
    """In a folder, the latest step."""
    if not checkpoint.is_dir():
        return checkpoint
    steps = {
        int(m[1]): f
        for f in checkpoint.iterdir()
        if (m := re.fullmatch(r"step_(\d+)(\.pth?)?", f.name))
    }
    if not steps:
        raise ValueError(f"{checkpoint} has no file named step_N; name the checkpoint's file")
    return steps[max(steps)]


def read_tensors(file: Path) -> dict[str, Tensor]:
    file.stat()
    try:
        contents = torch.load(file, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise ValueError(
            f"{file} holds more than tensors, or is no checkpoint; loop runs no pickled code"
        ) from error
    except Exception as error:  # PyTorch raises errors of many types on a damaged file.
        raise ValueError(f"{file} is damaged, or is no PyTorch checkpoint") from error
    # A trainer's file has the weights beside other things, and inference uses their average.
    for name in ("ema", "model", "state_dict"):
        if isinstance(contents, dict) and isinstance(contents.get(name), dict):
            contents = contents[name]
    if not isinstance(contents, dict):
        raise ValueError(f"{file} holds a {type(contents).__name__}, and not tensors by name")
    if others := [
        repr(k) for k, v in contents.items() if not (isinstance(k, str) and isinstance(v, Tensor))
    ]:
        raise ValueError(f"{file} should hold only tensors by name, but has {', '.join(others)}")
    # A mask is the last draw of weight dropout.
    return {key: tensor for key, tensor in contents.items() if not key.endswith(".mask")}


def read_settings(file: Path) -> Values:
    try:
        config = yaml.safe_load(file.read_bytes())
    except yaml.YAMLError as error:
        raise ValueError(f"{file}: {error}") from error
    settings = config.get("arch", config) if isinstance(config, dict) else None
    if not isinstance(settings, dict):
        raise ValueError(f"{file} holds no settings")
    # A number may be quoted, and YAML 1.1 takes 1e-5, with no point, for a string.
    for name, value in settings.items():
        if isinstance(value, str):
            with contextlib.suppress(ValueError):
                settings[name] = int(value) if value.isdigit() else float(value)
    return settings


def size_faults(settings: Values, sizes: dict[str, str]) -> list[str]:
    faults = [
        f"it needs loopc -D {name}={json.dumps(value)}, and the library has {sizes[name]}"
        for name, value in released.hidden_sizes(settings).items()
        if name in sizes and sizes[name] != json.dumps(value)
    ]
    positions = sizes.get("positions")
    if positions is None or settings.get("mlp_t") or settings.get("pos_encodings") == "learned":
        return faults
    if settings.get("pos_encodings") == "none":
        fits, wanted = positions == "no_angles", "loopc -D positions=no_angles"
    elif (base := settings.get("rope_theta", 10000)) != 10000:
        fits, wanted = positions not in PUBLISHED_POSITIONS, f"`positions` with the base {base}"
    else:
        fits, wanted = positions in PUBLISHED_POSITIONS, "the solver's default `positions`"
    return faults if fits else [*faults, f"it needs {wanted}, and the library has {positions}"]


def load_tensors(tensors: dict[str, Tensor], model: _runtime.Model) -> list[str]:
    """Gives a line for each key and parameter that does not fit."""
    names, missing, faults = released.names_for(list(tensors)), model.parameters(), []
    for key, tensor in tensors.items():
        name = released.rename(key, names)
        if (parameter := missing.pop(name, None)) is None:
            faults.append(f"{key} {list(tensor.shape)} has no parameter '{name}' to go to")
        elif tensor.squeeze().shape != parameter.squeeze().shape:
            faults.append(f"{key} is {list(tensor.shape)}, but '{name}' is {list(parameter.shape)}")
        elif not tensor.isfinite().all():
            faults.append(f"{key} is not finite")
        else:
            model.set_parameter(name, tensor.reshape(parameter.shape))
    return faults + [
        f"no key holds '{name}' {list(value.shape)}" for name, value in missing.items()
    ]


def convert(library: Path, checkpoint: Path, out: Path) -> str:
    file, model = find_file(checkpoint), _runtime.Model(library)
    if held := sorted(path.name for path in out.glob("*.safetensors")):
        raise ValueError(f"{out} already holds {held[0]}; choose another folder")
    faults, config = load_tensors(read_tensors(file), model), file.with_name(CONFIG)
    settings = read_settings(config) if config.exists() else {}
    is_fprm = "alpha1_logit" in model.parameters()
    released.require_fixed(settings, released.FIXED | (released.FIXED_IN_FPRM if is_fprm else {}))
    if faults := size_faults(settings, model.sizes()) + faults:
        raise ValueError("\n  ".join([f"{file} does not fit {library}", *faults]))
    if not settings:
        print(
            f"note: with no {CONFIG} beside it, sizes such as `heads` are unchecked",
            file=sys.stderr,
        )

    for theirs, ours in released.OPTIONS.items():
        if settings.get(theirs) is not None and ours in model.options():
            model.set(ours, settings[theirs])
    notes = {"imported from": file.name}
    if len(model.parameters().get("embed.table", [])) > 1 and "puzzles" in model.sizes():
        # Only the authors' builder knows which augmentation it gave each id.
        notes["the meaning of puzzle ids"] = "a built set"
    out.mkdir(parents=True, exist_ok=True)
    model.save_weights(out / IMPORTED, notes)
    return f"Imported {len(model.parameters())} tensors from {file}. Use them with --weights {out}."


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="loop import", description="Reads a released checkpoint.")
    parser.add_argument("LIB", type=Path, help="a library of the same model, at the same sizes")
    parser.add_argument("CHECKPOINT", type=Path, help="its file, or the folder of step_N files")
    parser.add_argument("--out", type=Path, required=True, metavar="RUN", help="a new folder")
    options = parser.parse_args(arguments)
    try:
        print(convert(options.LIB, options.CHECKPOINT, options.out))
    except (KeyError, OSError, RuntimeError, TypeError, ValueError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0
