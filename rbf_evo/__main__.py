"""`python -m rbf_evo` is the command `rbf-evo`."""

import sys

from .cli.main import main

if __name__ == "__main__":
    sys.exit(main())
