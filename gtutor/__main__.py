"""`python -m gtutor` is the `gtutor` command."""

from gtutor.cli import main

raise SystemExit(main())
