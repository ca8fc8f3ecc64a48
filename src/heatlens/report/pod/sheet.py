"""The page of a probability of detection."""

from heatlens.report.page import number, percent, render
from heatlens.report.pod import plots
from heatlens.report.pod.result import PodResult


def pictures_of(result: PodResult) -> dict[str, bytes]:
    """Return each plot as a PNG, by its file's name."""
    drawn = {"pod.png": plots.detection} | ({"signal.png": plots.signals} if result.model == "signal" else {})
    return {name: plots.png(draw, result) for name, draw in drawn.items()}


def report_html(result: PodResult, pictures: dict[str, bytes]) -> str:
    """Return the report as one page."""
    size, hit, false = result.trials.size, result.trials.hit, result.false_calls
    headlines = [("a50", number(result.a50)), ("a90", number(result.a90)), ("a90/95", number(result.a90_95))]
    headlines += [
        ("Flaws found", f"{hit.sum()} of {len(hit)}"),
        ("False calls", percent(false.rate if false else None)),
    ]
    kind = f"Censored regression of signal on size, with signal on a {result.signal_scale} scale"
    facts = {
        "Model": kind if result.model == "signal" else f"Hit/miss, with a {result.model} link",
        "Size": f"{result.size_name}, {number(size.min())} to {number(size.max())}, on a {result.size_scale} scale",
        "Largest flaw missed": "none" if result.largest_miss is None else number(result.largest_miss),
        "False calls": f"at {false.calls} of {false.sites} sites; under {percent(false.rate_95)} with 95 % confidence"
        if false
        else "not known: the table has no rows of size 0",
    }
    levels = {"Threshold": result.threshold, "Floor": result.floor, "Saturation": result.saturation}
    facts |= {
        name: number(value, ".4g") for name, value in {**levels, **result.parameters}.items() if value is not None
    }
    return render(
        "pod/report.html",
        title="Probability of detection",
        result=result,
        headlines=headlines,
        pairs=facts.items(),
        pictures=pictures,
    )
