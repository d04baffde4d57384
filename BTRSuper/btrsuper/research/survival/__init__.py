"""Which features go with survival: Kaplan-Meier curves, log-rank tests and Cox models, by lifelines."""
