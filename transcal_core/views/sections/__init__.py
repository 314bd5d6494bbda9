"""Sections: functions from an analysis to the blocks that every front end renders."""
