"""The summary of a batch. Nothing here imports the analysis, so that a finished batch is summed up at once."""
