"""Every file that a result is written as."""
