"""The ventricles."""
