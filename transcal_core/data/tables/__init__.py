"""Tables of Arrow columns, from any file or DataFrame, and their cells as arrays."""
