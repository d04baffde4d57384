"""The blinded reader study. `questions`, `study`, `answers` and `reading` also run inside Slicer, without torch."""
