"""Brain tumour MRI analysis."""

__version__ = "0.1.0"
