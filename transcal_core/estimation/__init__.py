"""Weights, surfaces and accuracy. No target label gets here but those of a `TargetLabels`."""
