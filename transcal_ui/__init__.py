"""The dashboard: page frame, state and controls. Nothing here is public."""
