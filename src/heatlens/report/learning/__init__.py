"""The reports of training, comparing and clustering."""

from heatlens.report.learning.pages import cluster_page, comparison_page, training_page

__all__ = ["cluster_page", "comparison_page", "training_page"]
