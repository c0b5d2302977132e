"""Copies what the runtime and parity need beyond PyTorch out of this conda environment."""

import json
import shutil
import sys
from pathlib import Path
from typing import Any

import safetensors

from cluster import layout

PREFIX = Path(sys.prefix)
CXX_PACKAGES = ["cli11", "miniz", "nlohmann_json"]
"""PyTorch brings the others: fmt and pybind11."""
SHARED_LIBRARIES = ["lib/libminiz.so.3"]
"""By the names that the loader asks for. They need only glibc 2.14."""


def copy_file(source: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, destination)


def copy_folder(source: Path, destination: Path) -> None:
    shutil.copytree(source, destination, ignore=shutil.ignore_patterns("__pycache__"))


def record_of(package: str) -> dict[str, Any]:
    for path in (PREFIX / "conda-meta").glob(f"{package}-[0-9]*.json"):
        return json.loads(path.read_text())
    raise RuntimeError(f"{PREFIX} has no conda package {package}; pack with `./dev bundle`")


def copy_licence(record: dict[str, Any], folder: Path) -> None:
    """Conda keeps the texts in its package cache, and not in the environment."""
    texts = Path(record.get("extracted_package_dir", ""), "info/licenses")
    if texts.is_dir():
        copy_folder(texts, folder)
    else:
        print(f"warning: conda's cache has lost {record['name']}'s licence text", file=sys.stderr)
        folder.mkdir(parents=True)
    (folder / "PACKAGE").write_text("{name} {version}, under {license}\n".format_map(record))


def copy_dependencies(bundle: Path) -> None:
    records = {package: record_of(package) for package in [*CXX_PACKAGES, "safetensors"]}
    for package in CXX_PACKAGES:
        for name in records[package]["files"]:
            if name.startswith("include/"):
                copy_file(PREFIX / name, bundle / layout.THIRD_PARTY / name)
    for name in SHARED_LIBRARIES:
        copy_file(PREFIX / name, bundle / layout.THIRD_PARTY / name)
    # Its extension uses Python's stable ABI, so it loads under the host's Python too.
    copy_folder(Path(safetensors.__file__).parent, bundle / layout.PYTHON_PACKAGES / "safetensors")
    for package, record in records.items():
        copy_licence(record, bundle / layout.LICENCES / package)
