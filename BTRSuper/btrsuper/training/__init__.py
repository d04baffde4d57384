"""Training the tumour network, and synthetic studies."""
