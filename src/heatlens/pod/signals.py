"""Signals: where they are censored, and on which scale they follow a line."""

from dataclasses import replace

import numpy as np

from heatlens.errors import InputError
from heatlens.pod.likelihood import Model
from heatlens.pod.scales import Axis
from heatlens.report.pod.result import PodResult, Scale, Study

LEAST_PILE = 3  # equal readings at one end, which an instrument's limit explains better than chance


def with_censoring(study: Study) -> Study:
    """Return the study with the floor and saturation that its signals show, where they were not given."""
    signal, threshold, floor, saturation = study.trials.signal, study.threshold, study.floor, study.saturation
    assert signal is not None and threshold is not None
    if (floor is not None and floor > threshold) or (saturation is not None and saturation <= threshold):
        raise InputError("the threshold must be at least the floor, and below the saturation")
    unread = np.isnan(signal) | ((signal == 0) & (threshold > 0) & ~(signal < 0).any())
    levels, counts = np.unique(signal[~unread], return_counts=True)
    pile = max(LEAST_PILE, 2 * counts[1:-1].max(initial=len(signal) * (len(levels) < 3)))
    warnings = []
    if floor is None and len(levels) and counts[0] >= pile and levels[0] <= threshold:
        floor = float(levels[0])
        warnings.append(f"{counts[0]} signals are {floor:g}, which is taken for the instrument's floor.")
    elif floor is None and unread.any():
        floor = float(np.nextafter(levels.min(initial=np.inf), -np.inf).clip(max=threshold))
        warnings.append(f"The {unread.sum()} signals that are empty or 0 are taken to be under {floor:.4g}.")
    if saturation is None and len(levels) and counts[-1] >= pile and levels[-1] > threshold:
        saturation = float(levels[-1])
        warnings.append(f"{counts[-1]} signals are {saturation:g}, which is taken for saturation.")
    return replace(study, floor=floor, saturation=saturation, warnings=(*study.warnings, *warnings))


def measured(study: PodResult) -> np.ndarray:
    """Tell which signals are not censored."""
    assert study.trials.signal is not None
    low, high = _window(study)
    return (study.trials.signal > low) & (study.trials.signal < high)


def signal_model(study: PodResult, x: np.ndarray) -> tuple[Model, Axis]:
    """Return the model and the axis of its signals: on the scale asked for, or else on the more likely one."""
    assert study.trials.signal is not None and study.threshold is not None
    (low, high), exact = _window(study), measured(study)
    signal = np.fmax(study.trials.signal, low)
    scales: list[Scale] = ["log", "linear"] if min(signal.min(), study.threshold) > 0 else ["linear"]
    if study.signal_scale not in (None, *scales):
        raise InputError("a log scale needs the signals and the threshold above zero; give --floor or a linear scale")
    fits = []
    for scale in [study.signal_scale] if study.signal_scale else scales:
        axis = Axis.spanning(signal[exact], scale, zero=study.threshold)
        ends = axis.to_model(np.array([low, high]))
        model = Model(x, axis.to_model(signal), "probit", (float(ends[0]), float(ends[1])))
        stretch = np.log(axis.unit * (signal[exact] if scale == "log" else np.ones(exact.sum()))).sum()
        fits.append((model.log_likelihood - stretch, model, axis))
    return max(fits, key=lambda fit: fit[0])[1:]


def _window(study: PodResult) -> tuple[float, float]:
    return -np.inf if study.floor is None else study.floor, np.inf if study.saturation is None else study.saturation
