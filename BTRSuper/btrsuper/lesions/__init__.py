"""From a segmentation to lesions: finding, sizing and matching them."""
