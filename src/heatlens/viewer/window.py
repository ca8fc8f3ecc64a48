"""Open napari with Heatlens docked."""

from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import napari
from qtpy.QtCore import QSize

from heatlens.procedure import as_procedure
from heatlens.procedure.procedure import READING_KEYS
from heatlens.viewer.panel import Panel
from heatlens.viewer.source import Source

LEAST_SIZE = QSize(1360, 860)  # to open at; napari's own first size leaves little picture beside the panel
_panels: WeakKeyDictionary[napari.Viewer, Panel] = WeakKeyDictionary()


def panel() -> Panel:
    """Return the panel of the current window. It is made once, so that closing it loses no work."""
    viewer = napari.current_viewer()
    if viewer not in _panels:
        _panels[viewer] = Panel(viewer)
    return _panels[viewer]


def open_window(recording: Path | None = None, **options: Any) -> Panel:
    """Show a window, with a recording and the keywords of `heatlens.inspect` if given. `napari.run` then runs it."""
    # Bad input is refused before there is a window.
    procedure = as_procedure(options.pop("procedure", None))
    given = procedure.options(**options)
    source = recording and Source.open(recording, **{key: given[key] for key in READING_KEYS if key in given})

    viewer = napari.Viewer(title="Heatlens")
    docked = _panels[viewer] = Panel(viewer)
    viewer.window.add_dock_widget(docked, name="Inspect and teach (Heatlens)", area="right")
    size = docked.window().size().expandedTo(LEAST_SIZE).boundedTo(docked.screen().availableSize())
    viewer.window.resize(size.width(), size.height())
    docked.setup.start_with(options, procedure)
    if source:
        docked.session.show(lambda: source)
    return docked
