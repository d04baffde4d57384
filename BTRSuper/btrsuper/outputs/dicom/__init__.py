"""Results as DICOM, for the hospital's archive. Everything is written by highdicom."""
