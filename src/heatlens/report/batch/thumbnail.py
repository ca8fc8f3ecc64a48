"""A small picture of a part, with its indications outlined."""

import base64

import cv2
import numpy as np

from heatlens.io.labels import CLASS_NAMES, NOT_INSPECTED, PALETTE, SUBSURFACE, SURFACE
from heatlens.report.inspection.pictures import picture
from heatlens.report.inspection.sheet import OPENING_MAPS
from heatlens.report.result import Result

LONGER_SIDE = 240


def thumbnail(result: Result) -> bytes:
    """Return a JPEG."""
    shown = next((one for one in result.maps if one.name in OPENING_MAPS), result.maps[0])
    source = picture(shown, result.classes != NOT_INSPECTED, grey=True).source
    image = cv2.imdecode(np.frombuffer(base64.b64decode(source.partition(",")[2]), np.uint8), cv2.IMREAD_COLOR)
    assert image is not None
    zoom = LONGER_SIDE / max(result.classes.shape)
    size = [max(round(side * zoom), 1) for side in result.classes.shape[::-1]]
    image = cv2.resize(image, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR)
    for one in reversed(result.indications):
        colour = PALETTE[SURFACE if one.class_name == CLASS_NAMES[SURFACE] else SUBSURFACE][::-1].tolist()
        rims = [(8 * ((rim + 0.5) * zoom - 0.5)).astype(np.int32) for rim in one.outline]
        cv2.polylines(image, rims, True, colour, 2, cv2.LINE_AA, shift=3)
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 75])[1].tobytes()
