"""Synthetic studies and reports, whose truth is known."""
