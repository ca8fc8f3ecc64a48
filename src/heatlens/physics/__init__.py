"""The physics package."""
