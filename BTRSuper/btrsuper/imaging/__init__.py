"""Images in world RAS millimetres: reading, resampling and writing."""
