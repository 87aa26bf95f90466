"""``python -m mlx_array_api check`` tests this installation on each of its devices."""

import sys

from ._check.command import main

if __name__ == "__main__":
    sys.exit(main())
