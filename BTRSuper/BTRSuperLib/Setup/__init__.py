"""The packages and settings of this computer. This loads before any of those packages is installed."""
