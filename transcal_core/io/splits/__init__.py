"""Which files, arrays and rows belong to which split."""
