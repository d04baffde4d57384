"""Files in and out: NIfTI, NRRD, DICOM, masks and tables, and which image is which scan."""
