"""Calibration methods: one a file, named in `table`, and run by `fitting`."""
