"""Estimate a probability of detection from a table of trials."""

import json
import math
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from heatlens.errors import InputError, unknown
from heatlens.io.tables import Table, TableLike, read_table
from heatlens.output import atomic_folder, csv_bytes
from heatlens.pod.fitting import false_calls, fitted
from heatlens.pod.likelihood import Link
from heatlens.pod.signals import with_censoring
from heatlens.pod.trials import column, read_trials
from heatlens.report.pod.result import PodResult, Scale, Trials
from heatlens.version import __version__

FORMAT_VERSION = 1
MOST_TRIALS = 100_000


@dataclass(frozen=True, eq=False, repr=False)
class Pod(PodResult):
    """The result of `fit_pod`. `inputs` is the table that it was made from, as a file's name and content."""

    inputs: dict[str, bytes] = field(default_factory=dict)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write ``pod.json``, the report, its plots and the trials. Only an unedited result is replaced."""
        from heatlens.report.pod.sheet import pictures_of, report_html

        pictures = pictures_of(self)
        with atomic_folder(folder) as draft:
            (draft / "pod.json").write_text(json.dumps(_as_json(self), indent=1, allow_nan=False), encoding="utf-8")
            (draft / "report.html").write_bytes(report_html(self, pictures).encode("utf-8", "replace"))
            for name, content in (pictures | self.inputs).items():
                (draft / name).write_bytes(content)

    def _repr_png_(self) -> bytes:
        from heatlens.report.pod import plots

        return plots.png(plots.detection, self)

    def __repr__(self) -> str:
        if not self.supported:
            return f"<Pod of {self.source}. {' '.join(self.reasons)}>"
        return f"<Pod of {self.source}: a90 {self.a90 or math.nan:.3g}, a90/95 {self.a90_95:.3g}>"


def fit_pod(
    trials: TableLike,
    *,
    size: str = "size",
    size_scale: Scale = "log",
    link: Link | None = None,
    threshold: float | None = None,
    floor: float | None = None,
    saturation: float | None = None,
    signal_scale: Scale | None = None,
) -> Pod:
    """Fit the probability of detection against size.

    Parameters
    ----------
    trials
        A file, a data frame or a mapping of columns: ``size``, and ``hit`` or ``signal``. Rows of size 0 are sites
        with no flaw, and give the false-call rate.
    size, size_scale
        The column of sizes, and whether the model is a line in their logarithm.
    link
        For hits: "logit", by default, or "probit".
    threshold
        The signal above which a flaw is called. With it the signals are fitted, and without it the hits.
    floor, saturation
        Signals at or past these are censored. By default, they are where signals are empty or pile up at an end.
    signal_scale
        By default, the one under which the signals are more likely.

    Examples
    --------
    >>> pod = fit_pod({"size": range(1, 25), "hit": [0] * 8 + [1, 0, 0, 1, 1, 0] + [1] * 10})
    >>> round(pod.a50), pod.a90 < pod.a90_95
    (11, True)
    """
    _check(size_scale, link, threshold, floor, saturation, signal_scale)
    table = read_table(trials)
    if len(table) > MOST_TRIALS:
        raise InputError(f"{table.source} has more than {MOST_TRIALS:,} trials; a sample of them is enough")
    rows = read_trials(table, size, threshold)
    flawed = rows.size > 0
    study = Pod(
        Trials(rows.size[flawed], rows.hit[flawed], None if rows.signal is None else rows.signal[flawed]),
        model="signal" if threshold is not None else link or "logit",
        size_scale=size_scale,
        source=table.source,
        size_name=column(table, size) or size,
        simulated="simulated" in table and "yes" in table.text("simulated"),
        signal_scale=signal_scale,
        threshold=threshold,
        floor=floor,
        saturation=saturation,
        false_calls=false_calls(rows.hit[~flawed]),
        warnings=() if "depth" in size.lower() else _mixed_depths(table),
        inputs=_as_file(trials, table),
    )
    return fitted(study if threshold is None else with_censoring(study))


def _check(
    size_scale: str,
    link: str | None,
    threshold: float | None,
    floor: float | None,
    saturation: float | None,
    signal_scale: str | None,
) -> None:
    for scale in {size_scale, signal_scale or "log"} - {"log", "linear"}:
        raise unknown("scale", scale, ("log", "linear"))
    if link not in (None, "logit", "probit"):
        raise unknown("link", str(link), ("logit", "probit"))
    if not all(math.isfinite(level or 0) for level in (threshold, floor, saturation)):
        raise InputError("the threshold, floor and saturation must be finite numbers")
    if threshold is None and (floor, saturation, signal_scale) != (None, None, None):
        raise InputError("--floor, --saturation and --signal-scale are for signals, which need --threshold")
    if threshold is not None and link == "logit":
        raise InputError("the logit link is for hits, and --threshold for signals; leave one out")


def _mixed_depths(table: Table) -> tuple[str, ...]:
    if "depth_mm" not in table or not table.is_numeric("depth_mm"):
        return ()
    depths = sorted(depth for depth in table.numbers("depth_mm") if depth > 0)
    if not depths or depths[-1] < 1.5 * depths[0]:
        return ()
    return (
        f"The figures are for this mix of depths, {depths[0]:.3g} to {depths[-1]:.3g} mm, and not for the deepest.",
    )


def _as_json(pod: Pod) -> dict[str, Any]:
    content: dict[str, Any] = {"format_version": FORMAT_VERSION, "heatlens_version": __version__}
    names = ("supported", "a50", "a90", "a90_95", "reasons", "warnings", "source", "simulated", "model", "size_name")
    more = ("size_scale", "signal_scale", "threshold", "floor", "saturation", "parameters", "largest_miss")
    content |= {name: getattr(pod, name) for name in (*names, *more)}
    content |= {"flaws": len(pod.trials.hit), "hits": int(pod.trials.hit.sum())}
    content |= {"false_call_rate": pod.false_calls and pod.false_calls.rate}
    content |= {"false_calls": pod.false_calls and asdict(pod.false_calls)}
    curve = pod.curve and {name: getattr(pod.curve, name).tolist() for name in ("size", "pod", "lower_95")}
    return content | {"curve": curve}


def _as_file(trials: TableLike, table: Table) -> dict[str, bytes]:
    """Return the trials to keep with the result: a file as it is, and any other table as CSV."""
    if isinstance(trials, str | os.PathLike):
        return {f"trials{Path(trials).suffix}": Path(trials).read_bytes()}
    return {"trials.csv": csv_bytes([table.names, *zip(*(cells.tolist() for cells in table.columns), strict=True)])}
