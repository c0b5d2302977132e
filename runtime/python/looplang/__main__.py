"""The `loop` command, with the parts of it that need Python."""

import importlib
import os
import signal
import sys

from looplang import _runtime, distributed

# Each is imported only if it is asked for.
IN_PYTHON = {
    "import": "looplang.importer",
    "report": "looplang.analysis.report",
    "trace": "looplang.analysis.trace",
}


def main() -> int:
    arguments = sys.argv[1:]
    # Python's own handler would not run until the command was over.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if arguments and arguments[0] in IN_PYTHON:
        return importlib.import_module(IN_PYTHON[arguments[0]]).main(arguments[1:])
    if arguments[:1] in (["train"], ["eval"]) and {"RANK", "WORLD_SIZE"} <= os.environ.keys():
        return distributed.run(arguments)
    return _runtime.run_command(arguments)


if __name__ == "__main__":
    sys.exit(main())
