"""Everything that a reader sees, written from a Result."""
