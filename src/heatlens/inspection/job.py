"""Inspect one recording."""

import html
import os
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from heatlens import io
from heatlens.decay import NoHeatingError
from heatlens.detect import Setup
from heatlens.errors import InputError, require_positive
from heatlens.inspection import exhibits
from heatlens.inspection.analysis import Analysis, analyse
from heatlens.inspection.coverage import advise, find_coverage
from heatlens.inspection.files import write_result
from heatlens.inspection.record import check_plate, limits_of, recorded
from heatlens.inspection.revision import Model, ModelLike, as_model
from heatlens.inspection.roi import Roi
from heatlens.inspection.verdict import judge, require_classes
from heatlens.io.labels import CLASS_NAMES, NOT_INSPECTED
from heatlens.maps import Map
from heatlens.output import atomic_folder, sha256
from heatlens.procedure import Procedure, ProcedureLike, as_procedure
from heatlens.recording import Recording
from heatlens.report.inspection import report_html
from heatlens.report.result import Result

Input = Recording | np.ndarray | str | os.PathLike[str]


@dataclass(frozen=True, eq=False, repr=False)
class Inspection(Result):
    """The result of `inspect`. It shows its report in a notebook, and has an `analysis` only if that was asked for."""

    analysis: Analysis | None = None
    model_doubts: tuple[str, ...] = ()  # why the model cannot be trusted to accept the part, even after a review

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the report and the files beside it. An existing folder is replaced only if it is an unedited result."""
        with atomic_folder(folder) as draft:
            write_result(self, draft)
            (draft / "report.html").write_text(report_html(self), encoding="utf-8")

    def _repr_html_(self) -> str:
        # In a frame of its own, the page's style cannot reach the notebook.
        frame = 'title="Inspection report" sandbox style="width: 100%; height: 50rem; border: 0"'
        return f'<iframe {frame} srcdoc="{html.escape(report_html(self))}"></iframe>'

    def __repr__(self) -> str:
        return f"<Inspection of {self.recording['name']}: {self.verdict}. {' '.join(self.reasons)}>"


def inspect(
    recording: Input,
    *,
    pixel_mm: float | None = None,
    material: str | None = None,
    diffusivity: float | None = None,
    thickness_mm: float | None = None,
    roi: Roi | None = None,
    reference: Input | None = None,
    lock_in_hz: float | None = None,
    max_diameter_mm: float | None = None,
    model: ModelLike | None = None,
    procedure: ProcedureLike | None = None,
    part: str | None = None,
    serial: str | None = None,
    operator: str | None = None,
    equipment: str | None = None,
    keep_analysis: bool = False,
    **reading: Any,
) -> Inspection:
    """Find the flaws in a recording, with the class, size and depth of each.

    Parameters
    ----------
    recording
        A `Recording`, a path, or a (frames, rows, columns) array.
    pixel_mm, material, diffusivity, thickness_mm
        The width of a pixel on the part; a material's name; its diffusivity through the thickness, in mm²/s; the
        part's thickness. Flaws are found without them, and what they would give is left None.
    roi
        Inspect only ``(x, y, width, height)`` in pixels, or a mask: an array, or an image file that is black outside.
    reference
        A good part, recorded in the same way. Only the differences from it are reported.
    lock_in_hz
        The frequency of periodic heating, which is otherwise found.
    max_diameter_mm
        Reject the part for any subsurface indication wider than this.
    model
        A model that `heatlens.train` made from recordings, or its file.
    procedure
        A `Procedure` or its file: the set-up, limits and datum. Other keywords may add to it, but not contradict it.
    part, serial, operator, equipment
        Names for the report.
    keep_analysis
        Keep what the result was judged from, so that `heatlens.inspection.review` can judge it again.
    **reading
        Options of `heatlens.open`, such as ``fps``, where a path or an array is given.

    Examples
    --------
    >>> from heatlens.simulation import demo_scene, simulate
    >>> found = inspect(simulate(demo_scene()).recording, pixel_mm=1, material="gfrp")
    >>> found.verdict, found.indications[0].class_name
    ('indications', 'subsurface')
    """
    procedure = as_procedure(procedure)
    options = procedure.options(
        pixel_mm=pixel_mm,
        material=material,
        diffusivity=diffusivity,
        thickness_mm=thickness_mm,
        roi=roi,
        reference=reference,
        lock_in_hz=lock_in_hz,
        max_diameter_mm=max_diameter_mm,
        model=model,
        **reading,
    )
    result = _inspect(recording, procedure, options)
    result = result if keep_analysis else replace(result, analysis=None)
    missed = check_plate(procedure, options, inspect)
    return recorded(result, procedure, missed, part=part, serial=serial, operator=operator, equipment=equipment)


def _inspect(recording: Input, procedure: Procedure, options: dict[str, Any]) -> Inspection:
    reading = dict(options)
    setup = Setup(**{field.name: reading.pop(field.name, None) for field in fields(Setup)})
    roi, reference, lock_in_hz, max_diameter_mm, model = (
        reading.pop(key, None) for key in ("roi", "reference", "lock_in_hz", "max_diameter_mm", "model")
    )
    require_positive(max_diameter_mm=max_diameter_mm)
    taught = as_model(model)
    require_classes(procedure.limits, taught.class_names.values() if taught else ())
    unread = isinstance(recording, Recording) and [key for key in reading if not _holds(recording, key, reading[key])]
    if unread and (reference is None or isinstance(reference, Recording)):
        raise InputError(f"{', '.join(unread)} cannot apply to a recording that is already open; see heatlens.open")
    recording = _opened(recording, reading)
    good = None if reference is None else _opened(reference, reading)
    settings = asdict(setup) | {"fps": None} | reading | {"roi": _described(roi), "reference": good and good.name}
    settings |= {"lock_in_hz": lock_in_hz, "max_diameter_mm": max_diameter_mm}
    settings |= {"model": Path(model).name if isinstance(model, str | os.PathLike) else model and "given in Python"}
    settings |= {"model_sha256": sha256(Path(model))} if isinstance(model, str | os.PathLike) else {}
    try:
        analysis = analyse(recording, setup, roi=roi, reference=good, lock_in_hz=lock_in_hz, for_report=True)
    except NoHeatingError as error:
        return _unheated(recording, settings, str(error))
    return conclude_with(taught, analysis, settings, procedure) if taught else conclude(analysis, settings, procedure)


def conclude_with(
    model: Model, analysis: Analysis, settings: dict[str, Any], procedure: Procedure | None = None
) -> Inspection:
    """Do as `conclude` does, with the findings as a model sees them."""
    revision = model.revise(analysis)
    doubts = revision.doubts(limits_of(as_procedure(procedure), settings))
    result = conclude(replace(analysis, findings=revision.findings), settings, procedure, doubts)
    warnings = (*revision.warnings, *result.warnings)
    return replace(result, class_names=revision.class_names, maps=(*result.maps, *revision.maps), warnings=warnings)


def conclude(
    analysis: Analysis, settings: dict[str, Any], procedure: Procedure | None = None, model_doubts: tuple[str, ...] = ()
) -> Inspection:
    """Judge an analysis by the limits in `settings` and the `procedure`, and gather what its report shows."""
    procedure = as_procedure(procedure)
    coverage, clock = find_coverage(analysis), analysis.recording.time_unit
    verdict, reasons = judge(analysis, coverage, procedure, limits_of(procedure, settings), model_doubts)
    return Inspection(
        verdict=verdict,
        reasons=reasons,
        classes=analysis.findings.classes,
        class_names=CLASS_NAMES,
        maps=exhibits.maps_of(analysis),
        recording=exhibits.recording_facts(analysis.recording),
        settings=settings,
        time_unit=clock,
        indications=analysis.findings.indications,
        curves=exhibits.curves_of(analysis),
        detectable=coverage.detectable,
        deepest_mm=coverage.deepest_mm,
        shallowest_mm=coverage.shallowest_mm,
        not_inspected=coverage.not_inspected,
        warnings=exhibits.warnings_of(analysis),
        advice=advise(analysis, coverage, clock),
        preparation=exhibits.preparation_facts(analysis),
        analysis=analysis,
        model_doubts=model_doubts,
    )


def _unheated(recording: Recording, settings: dict[str, Any], cause: str) -> Inspection:
    frame = recording[len(recording) // 2]
    return Inspection(
        verdict="inconclusive",
        reasons=(f"No usable heating: {cause}.",),
        classes=np.full(frame.shape, NOT_INSPECTED, np.uint8),
        class_names=CLASS_NAMES,
        maps=(Map("frame", "The middle frame", "°C" if recording.unit == "degC" else "counts", frame),),
        recording=exhibits.recording_facts(recording),
        settings=settings,
        time_unit=recording.time_unit,
        not_inspected={"no usable heating": frame.size},
        warnings=recording.warnings,
        advice=("Check that the lamps fired during the recording, and that they warm the part by a degree or more.",),
    )


def _holds(recording: Recording, key: str, value: Any) -> bool:
    """Tell whether an open recording already is as a reading option would have it."""
    return key == "fps" and bool(np.isclose(recording.fps or 0, value, rtol=1e-3))


def _opened(source: Input, reading: dict[str, Any]) -> Recording:
    if isinstance(source, Recording):
        return source
    return Recording.from_array(source, **reading) if isinstance(source, np.ndarray) else io.open(source, **reading)


def _described(roi: Roi | None) -> str | None:
    if roi is None or isinstance(roi, str | os.PathLike):
        return None if roi is None else Path(roi).name
    return "a mask" if np.ndim(roi) == 2 else ",".join(map(str, roi))
