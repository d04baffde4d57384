"""Midline shift."""
