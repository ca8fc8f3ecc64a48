"""Take up the review in a saved result again."""

import math
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from heatlens.errors import InputError
from heatlens.inspection.files import FORMAT_VERSION, as_json
from heatlens.inspection.job import Inspection
from heatlens.inspection.review import Addition, Change
from heatlens.output import read_json

SAME_PX = 0.05  # two runs on one recording differ only by the order of their sums
SAME_NOISE = 1e-5  # measured noise is a recording's fingerprint, which tells apart two parts with no indications
_NAMED_ONLY = ("roi", "reference", "model")  # a result holds these files' names, and not the files


def saved_setup(folder: str | os.PathLike[str]) -> dict[str, Any]:
    """Return the settings and the identity of a saved result, by the keywords of `heatlens.inspect`."""
    with _content(folder) as saved:
        given = {**saved["settings"], **saved["identity"]}
        return {key: value for key, value in given.items() if value is not None and key != "model_sha256"}


def saved_review(folder: str | os.PathLike[str], found: Inspection) -> tuple[list[Change], list[Addition]]:
    """Return the changes and additions in a saved result, to give to `review` again.

    Parameters
    ----------
    folder
        A result, reviewed or not.
    found
        The same recording, inspected again in the same way. Any other is refused.
    """
    with _content(folder) as saved:
        if not _is_from(saved, as_json(found)):
            needs = [f"{key} {saved['settings'][key]}" for key in _NAMED_ONLY if saved["settings"].get(key)]
            needs += [f"procedure {saved['procedure']['name'] or 'unnamed'}"] if saved["procedure"] else []
            used = f"; it used {', '.join(needs)}" if needs else ""
            raise InputError(f"{Path(folder).name} is of another recording, set-up or release of Heatlens{used}")
        standing, changes, additions = {one["id"]: one for one in saved["indications"]}, [], []
        for change in _changes(saved):
            number, action, note = change["id"], change["action"], str(change["note"])
            name = "" if action == "dismissed" else str(standing[number]["class"])
            if action == "added":
                additions.append(Addition(_mask(change, standing[number], found.classes.shape), name, note))
            else:
                changes.append(Change(number, action == "dismissed", name or None, note))
        return changes, additions


@contextmanager
def _content(folder: str | os.PathLike[str]) -> Iterator[dict[str, Any]]:
    if not (file := Path(folder) / "result.json").is_file():
        raise InputError(f"{folder} holds no result.json; give the folder of a report")
    try:
        yield read_json(file, FORMAT_VERSION)
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, IndexError, AttributeError, cv2.error) as error:
        raise InputError(f"{file} is damaged ({error})") from error


def _changes(content: Mapping[str, Any]) -> list[dict[str, Any]]:
    return content["review"]["changes"] if content["review"] else []


def _is_from(saved: Mapping[str, Any], fresh: Mapping[str, Any]) -> bool:
    """Tell whether, before its review, a saved result had the limits, verdict and calls of a fresh one."""
    calls = {one["id"]: one for one in saved["indications"]} | {one["id"]: one["automatic"] for one in _changes(saved)}
    verdict = saved["review"]["automatic_verdict"] if saved["review"] else saved["verdict"]

    def terms(content: Mapping[str, Any]) -> list[Any]:
        size = [content["recording"][key] for key in ("frames", "rows", "columns")]
        places = content["procedure"] and [content["procedure"][key] for key in ("datum", "zones")]
        return [size, content["settings"]["pixel_mm"], content["limits"], places if places and any(places) else None]

    def alike(one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
        apart = (abs(one[key] - other[key]) for key in ("x_px", "y_px", "diameter_px"))
        return one["class"] == other["class"] and max(apart) <= SAME_PX

    return (
        (verdict, terms(saved)) == (fresh["verdict"], terms(fresh))
        and math.isclose(*(one["preparation"].get("noise", 0) for one in (saved, fresh)), rel_tol=SAME_NOISE)
        and {number for number, one in calls.items() if one} == {one["id"] for one in fresh["indications"]}
        and all(alike(calls[one["id"]], one) for one in fresh["indications"])
    )


def _mask(change: Mapping[str, Any], entry: Mapping[str, Any], shape: tuple[int, ...]) -> np.ndarray:
    mask = np.zeros(shape, np.uint8)
    for y, x, length in change.get("pixels", ()):
        mask[y, x : x + length] = 1
    if "pixels" not in change:  # the field is optional, and the outline is right to within a pixel
        cv2.fillPoly(mask, [np.round(rim).astype(np.int32) for rim in entry["outline_px"]], (1,))
    return mask.view(bool)
