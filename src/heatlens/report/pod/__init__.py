"""The report of a probability of detection."""
