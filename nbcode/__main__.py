"""`python -m nbcode`, which is the `nbcode` command."""

import sys

from nbcode.audit.cli import main

if __name__ == "__main__":
    sys.exit(main())
