"""Probability of detection (POD): how large a flaw must be for a method to find it."""

from heatlens.pod.job import Pod, fit_pod
from heatlens.pod.scoring import score_batch
from heatlens.pod.simulated import simulate_trials

__all__ = ["Pod", "fit_pod", "score_batch", "simulate_trials"]
