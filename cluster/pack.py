"""Packs the runtime, compiled libraries and benchmarks for an offline GPU host. See docs/gpu.md."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from parity.cases import Case, find_cases
from safetensors import SafetensorError

from bench.libraries import BUILDS, ROOT, Libraries
from bench.rows import BUNDLED
from cluster import layout
from cluster.dependencies import copy_dependencies, copy_file, copy_folder

SOURCE_FOLDERS = [
    "abi",
    "bench",
    "cluster",
    "cmake",
    "examples",
    "runtime",
    "stdlib",
    "test/parity",
]
SOURCE_FILES = ["CMakeLists.txt", "docs/gpu.md"]
PORTABLE_CPU = ("--cpu", "x86-64-v3")
SIZE_LIMIT = 50_000_000


def add_sources(bundle: Path) -> None:
    for name in SOURCE_FOLDERS:
        copy_folder(ROOT / name, bundle / name)
    for path in [*(ROOT / name for name in SOURCE_FILES), *ROOT.glob("LICEN[CS]E*")]:
        copy_file(path, bundle / path.relative_to(ROOT))


def add_data(bundle: Path, files: list[Path]) -> None:
    for file in files:
        destination = bundle / layout.DATA / file.name
        if destination.exists():
            raise ValueError(f"two data files are named {file.name}")
        copy_file(file, destination)


def add_cases(bundle: Path, libraries: Libraries, folder: str, glob: str = "*") -> None:
    names = find_cases(Path(folder), glob)
    if not names:
        raise ValueError(f"no case in {folder} matches {glob!r}")
    for name in names:
        try:
            case = Case(Path(folder), name)
            for flags in BUILDS.values():
                case.compile(libraries, flags)
        except (KeyError, SafetensorError, ValueError) as error:
            raise ValueError(f"case {name}: {error}; a GLOB can leave it out") from error
        for file in case.files:
            copy_file(file, bundle / layout.CASES / file.name)


def pack(out: Path, parity: list[str], data: list[Path]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        bundle = Path(scratch, layout.NAME)
        libraries = Libraries(bundle / layout.LIBRARIES, host_flags=PORTABLE_CPU)
        libraries.folder.mkdir(parents=True)
        add_data(bundle, data)
        if parity:
            add_cases(bundle, libraries, *parity)
        for subject in BUNDLED:
            for build in BUILDS:
                subject.library(libraries, build)
        add_sources(bundle)
        copy_dependencies(bundle)

        archive = Path(shutil.make_archive(str(bundle), "gztar", scratch, layout.NAME))
        if (size := archive.stat().st_size) >= SIZE_LIMIT:
            raise ValueError(
                f"the bundle would be {size / 1e6:.1f} MB, and the limit is "
                f"{SIZE_LIMIT / 1e6:.0f} MB; name fewer cases or less data"
            )
        copy_file(archive, out)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="dev bundle", description=__doc__)
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="a .tar.gz")
    parser.add_argument(
        "--parity", nargs="+", default=[], metavar=("DIR", "GLOB"), help="reference cases to check"
    )
    parser.add_argument(
        "--data", nargs="+", default=[], type=Path, metavar="FILE", help="puzzles to score"
    )
    options = parser.parse_args(arguments)
    if len(options.parity) > 2:
        parser.error("--parity takes a folder and at most one glob; quote the glob")
    try:
        pack(options.out, options.parity, options.data)
    except (OSError, RuntimeError, ValueError) as error:
        sys.exit(f"error: {error}")
    print(
        f"Wrote {options.out} ({options.out.stat().st_size / 1e6:.1f} MB). On the host:\n"
        f"  tar xf {options.out.name} && cd {layout.NAME} && python3 -m cluster"
    )


if __name__ == "__main__":
    main()
