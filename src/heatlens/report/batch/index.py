"""``index.html``."""

from collections import Counter
from contextlib import suppress
from urllib.parse import quote

from heatlens.report.batch import charts
from heatlens.report.batch.parts import FAILED, THUMBNAIL, Batch, severity
from heatlens.report.page import data_uri, percent, render

MOST_CARDS = 400  # with thumbnails, the page is then about 3 MB
WORDS = {
    "accept": "Accepted",
    "reject": "Rejected",
    "indications": "With indications",
    "none-found": "None found",
    "inconclusive": "Inconclusive",
    FAILED: "Failed",
}


def index_html(batch: Batch) -> bytes:
    """Return the page that sums up a batch and links to each report."""
    counts, share = batch.counts, batch.yield_share
    done = [part for part in batch.parts if part.verdict != FAILED]
    unit = Counter(part.unit for part in done).most_common(1)[0][0] if done else "px"
    mapped = [part for part in done if part.unit == unit]
    shown = sorted(batch.parts if len(batch.parts) <= MOST_CARDS else batch.parts[::-1], key=severity)[:MOST_CARDS]
    pictures = {}
    for part in shown:
        with suppress(OSError):
            pictures[part.name] = data_uri((batch.folder / part.name / THUMBNAIL).read_bytes(), "image/jpeg")
    tiles = [("Parts", len(batch.parts)), *([] if share is None else [("Yield", percent(share))])]
    return render(
        "batch/index.html",
        title="Batch report",
        batch=batch,
        headlines=tiles + [(word, counts[verdict]) for verdict, word in WORDS.items() if counts[verdict]],
        words=WORDS,
        unit=unit,
        charts=charts,
        trend=charts.trend(batch.parts, unit, share is not None) if len(done) > 1 else None,
        flaws=charts.flaw_map(mapped),
        mapped=len(mapped),
        failed=[part for part in shown if part.verdict == FAILED],
        cards=[
            (part, quote(part.name, errors="surrogateescape"), pictures.get(part.name))
            for part in shown
            if part.verdict != FAILED
        ],
        left_off=len(batch.parts) - len(shown),
    ).encode("utf-8", "replace")
