"""Where things are: the head frame, the atlas and its registration to the patient."""
