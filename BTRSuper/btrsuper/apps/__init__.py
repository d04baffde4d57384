"""The command and the worker."""
