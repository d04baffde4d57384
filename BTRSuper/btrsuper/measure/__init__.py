"""Measurements of lesions, midline and ventricles, and the VASARI table built from them."""
