"""A bundle's own folders, from its root. All else is where the repository has it."""

from pathlib import Path

NAME = "loop-bundle"
LIBRARIES = Path("libraries")
CASES = Path("cases")
DATA = Path("data")
THIRD_PARTY = Path("third_party")
PYTHON_PACKAGES = THIRD_PARTY / "python"
LICENCES = THIRD_PARTY / "licences"
BUILD = Path("build")
