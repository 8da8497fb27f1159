"""Starts the `foveal` command."""

import os
import sys
from typing import NoReturn

from foveal import _command


def main() -> NoReturn:
    os.execve(_command.program(), [_command.program(), *sys.argv[1:]], _command.environment())


if __name__ == "__main__":
    main()
