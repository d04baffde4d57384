"""Weights scored against a collection's masks, alone or side by side."""
