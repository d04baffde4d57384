"""The tumour network, its weights and prediction."""
