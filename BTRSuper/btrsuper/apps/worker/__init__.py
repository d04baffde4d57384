"""The process that Slicer keeps warm."""
