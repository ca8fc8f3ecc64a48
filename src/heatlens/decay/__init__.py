"""The decay package."""
