"""`python -m transcal_core.cli` is `transcal`."""

from transcal_core.cli import main

raise SystemExit(main())
