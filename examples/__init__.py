"""The recipe for the shipped demos: `python -m examples.make_demos`."""
