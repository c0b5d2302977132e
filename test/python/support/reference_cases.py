"""The authors' outputs lie outside the repository. Without them, tests of them are skipped."""

from bench.libraries import ROOT

REFERENCE = ROOT.parent / "shared/reference"
SFPRM_CASES = sorted(REFERENCE.glob("sfprm_*.json"))
ALL_CASES = sorted(REFERENCE.glob("*.json"))
