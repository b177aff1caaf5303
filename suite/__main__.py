"""Runs the command line as `python -m suite`."""

import sys

from suite.cli import main

sys.exit(main())
