"""What a painted model predicts, and where it is unsure, as layers."""

from napari.layers import Image, Labels

from heatlens.training.painting import Painting
from heatlens.viewer.stage import Stage
from heatlens.viewer.strokes import as_values, class_colours

MAGENTA = {"colors": [(1, 0.2, 0.9, 0), (1, 0.2, 0.9, 0.55)], "name": "doubt"}  # no early class has this colour


def draw_prediction(stage: Stage, painting: Painting) -> None:
    """Outline the predicted classes in their colours, over a wash of the uncertainty."""
    values, doubt = as_values(painting.classes), painting.uncertainty

    def outlines() -> Labels:
        layer = Labels(values, name="Prediction", colormap=class_colours(0), opacity=1)
        layer.contour = max(1, round(stage.line_width))  # filled, it would mix with the uncertainty's colour
        return layer

    def wash() -> Image:
        return Image(doubt, name="Uncertainty", colormap=MAGENTA, contrast_limits=(0.3, 1))

    prediction = stage.need("prediction", outlines)
    prediction.data, prediction.editable = values, False
    stage.need("uncertainty", wash).data = doubt
