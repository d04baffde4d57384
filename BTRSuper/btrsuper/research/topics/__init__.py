"""What radiologists write about, and whether our features cover it: section 4.5.1 of the BTReport paper."""
