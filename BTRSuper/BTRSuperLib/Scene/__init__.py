"""A study and its results as nodes of the scene. Nothing here needs Qt."""
