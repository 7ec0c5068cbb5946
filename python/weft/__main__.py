"""`python -m weft` prints the variables with which gst-launch finds this copy of Weft."""

import os
import shlex
import signal
import sys
from pathlib import Path

from ._places import variables


def run_command() -> None:
    """The wheel's `weft`."""
    program = Path(__file__).with_name("bin") / "weft"
    # Python ignores these, and that would be inherited.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.execve(program, ["weft", *sys.argv[1:]], {**os.environ, **variables()})


if __name__ == "__main__":
    if sys.argv[1:]:
        sys.exit('usage: eval "$(python -m weft)", for gst-launch. The command is: weft --help')
    for name, value in variables().items():
        print(f"export {name}={shlex.quote(value)}")
