"""From scans as they come to the head frame: skull, motion, shading and the head's own axes."""
