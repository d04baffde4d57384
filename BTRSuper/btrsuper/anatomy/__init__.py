"""The atlas, and its registration to a head."""
