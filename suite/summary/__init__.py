"""From a trial's events to its Result and warnings. Pure functions."""
