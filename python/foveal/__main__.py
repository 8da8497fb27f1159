"""The `foveal` command, which is a program of its own beside the compiled module."""

import os
import sys
from pathlib import Path
from typing import NoReturn

from foveal import _core


def main() -> NoReturn:
    program = str(Path(_core.__file__).with_name("foveal"))
    os.execv(program, [program, *sys.argv[1:]])


if __name__ == "__main__":
    main()
