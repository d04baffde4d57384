"""Volumes in world RAS millimetres: their grids, resampling and shapes."""
