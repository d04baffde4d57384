"""Tools for studies of many cases."""
