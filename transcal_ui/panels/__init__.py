"""The parts of pages that hold controls."""
