"""Reports as text: drafting, parsing and checking them, and the language model."""
