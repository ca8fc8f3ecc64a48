"""Indications as numbered outlines."""

import numpy as np
from napari.layers import Shapes

from heatlens.io.labels import code_of
from heatlens.report.result import Result
from heatlens.viewer.controls import colour_of
from heatlens.viewer.stage import Stage

DISMISSED_COLOUR = (0.15, 0.15, 0.15)


def draw_outlines(stage: Stage, result: Result) -> None:
    """Outline each indication in its class's colour, and dismissed ones in dark grey."""
    coloured = [
        (one, colour_of(code_of(one.class_name, result.class_names)), str(one.id)) for one in result.indications
    ]
    coloured += [(one, DISMISSED_COLOUR, f"({one.id})") for one in (result.review.dismissed if result.review else ())]
    rims = [
        (np.concatenate([rim, rim[:1]])[:, ::-1], colour, "" if index else label)
        for one, colour, label in coloured
        for index, rim in enumerate(one.outline)
        if len(rim) > 1
    ]
    layer = stage.need("outlines", lambda: Shapes(ndim=2, name="Indications", opacity=1))
    layer.data = []
    if rims:
        paths, colours, labels = zip(*rims, strict=True)
        layer.add(list(paths), shape_type="path", edge_color=np.array(colours), edge_width=stage.line_width)
        layer.text = {"string": list(labels), "anchor": "upper_left", "color": "white", "size": 11}
    layer.editable = False  # a moved outline would not be in the report
