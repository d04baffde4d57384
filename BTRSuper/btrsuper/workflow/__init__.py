"""The steps in order: an examination, its analysis and its corrections."""
