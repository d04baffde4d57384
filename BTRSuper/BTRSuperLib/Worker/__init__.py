"""Slicer's end of the process in which the engine runs."""
