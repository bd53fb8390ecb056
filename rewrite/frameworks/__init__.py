"""What each framework API does, as data that the analysis, the probe reader and repairs share."""
