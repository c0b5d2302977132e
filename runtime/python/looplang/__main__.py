"""The `loop` command, with the parts of it that need Python."""

import os
import signal
import sys

from looplang import _runtime, distributed, importer


def main() -> int:
    arguments = sys.argv[1:]
    # Python's own handler would not run until the command was over.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if arguments[:1] == ["import"]:
        return importer.main(arguments[1:])
    if arguments[:1] in (["train"], ["eval"]) and {"RANK", "WORLD_SIZE"} <= os.environ.keys():
        return distributed.run(arguments)
    return _runtime.run_command(arguments)


if __name__ == "__main__":
    sys.exit(main())
