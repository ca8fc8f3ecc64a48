"""What several commands print."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from heatlens.report.result import Result

_MOST_ROWS = 30


def print_result(result: "Result", name: str) -> None:
    """Print the verdict, the indications, and whatever the inspector should know."""
    print(f"{name}: {result.verdict}", *result.reasons[:_MOST_ROWS], sep="\n")
    if result.indications:
        unit = "mm" if result.settings["pixel_mm"] else "px"
        print(
            f"\n{'id':>3}  {'class':<12} {'x px':>6} {'y px':>6} {'diameter ' + unit:>12}  {'depth mm':<21} {'SNR':>6}"
        )
    for one in result.indications[:_MOST_ROWS]:
        interval, size = one.depth_interval_mm, one.diameter_mm or one.diameter_px
        depth = f"{one.depth_mm:.2f} ({interval[0]:.2f} to {interval[1]:.2f})" if interval else "-"
        place = f"{one.x_px:6.1f} {one.y_px:6.1f}"
        print(f"{one.id:>3}  {one.class_name:<12} {place} {size:12.1f}  {depth:<21} {one.snr:6.0f}")
    if len(result.indications) > _MOST_ROWS:
        print(f"and {len(result.indications) - _MOST_ROWS} more")
    print_notes(result.warnings, result.advice)


def print_notes(warnings: Iterable[str], advice: Iterable[str] = ()) -> None:
    """Print what to bear in mind, and what to change in the next recording."""
    if notes := [*(f"Note: {text}" for text in warnings), *(f"Next time: {text}" for text in advice)]:
        print("", *notes, sep="\n")
