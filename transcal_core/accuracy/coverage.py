"""How often the interval held the truth in the calibration benchmark."""

INTERVAL_HELP = (
    "The interval is meant to hold the true accuracy nine times in ten. It is wider when the "
    "inputs have moved."
)
