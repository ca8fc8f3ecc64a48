"""The detect package."""
