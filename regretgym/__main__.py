"""`python -m regretgym`."""

import sys

from regretgym.cli import main

if __name__ == "__main__":
    sys.exit(main())
