"""What goes with the findings in a result: maps, curves, and the facts of the recording."""

from typing import Any

import numpy as np

from heatlens.inspection.analysis import Analysis
from heatlens.io.labels import CLASS_NAMES, SURFACE
from heatlens.maps import Map, Swing
from heatlens.recording import Recording
from heatlens.report.result import Curve


def maps_of(analysis: Analysis) -> tuple[Map, ...]:
    """Return a picture of the part, the detector's own maps, and the classic ones."""
    findings, decay, swing = analysis.findings, analysis.decay, analysis.swing
    unit, clock = analysis.recording.rise_unit, analysis.recording.time_unit
    score = Map("score", "Detection score", "σ", findings.score)
    if swing is not None:
        return (*swing_maps(swing, analysis.recording), score)
    assert decay is not None
    middle = int(np.searchsorted(decay.ages, decay.ages[-1] / 4))
    contrast = findings.residual[len(findings.residual) // 2 :].mean(axis=0)
    return (
        Map("rise", f"Rise at {decay.ages[middle]:.3g} {clock}", unit, decay.rise[middle]),
        Map("contrast", "Contrast with sound material", "%", findings.in_frame(100 * contrast)),
        score,
        Map("surface", "Surface, less the lamps", "%", findings.in_frame(100 * np.expm1(findings.contrast.surface))),
        *analysis.standard_maps(),
    )


def swing_maps(swing: Swing, recording: Recording) -> tuple[Map, Map]:
    """Return a lock-in recording's amplitude, and its phase with the jump of 2π opposite the commonest."""
    at = f"at {swing.frequency:.3g} {'cycles a frame' if recording.times is None else 'Hz'}"
    middle = np.angle(np.nansum(swing.amplitude * np.exp(1j * swing.phase)))
    phase = ((swing.phase - middle + np.pi) % (2 * np.pi) - np.pi + middle).astype(np.float32)
    return (
        Map("amplitude", f"Lock-in amplitude {at}", recording.rise_unit, swing.amplitude),
        Map("phase", f"Lock-in phase {at}", "rad", phase),
    )


def curves_of(analysis: Analysis) -> dict[int, Curve]:
    """Return the curve over each indication, and that of sound material under the same lamps."""
    decay, findings = analysis.decay, analysis.findings
    if decay is None:
        return {}
    times, curves = findings.contrast.ages, {}
    for one in findings.indications:
        rise = decay.rise[-len(times) :, *one.region.window][:, one.region.mask].mean(axis=1)
        sound = findings.contrast.sound_curve
        if one.class_name == CLASS_NAMES[SURFACE]:
            sound = sound * rise[0] / sound[0] / (1 + one.contrast)
        else:
            y, x = np.nonzero(one.region.mask)
            y, x = (
                at + own.start - whole.start
                for at, own, whole in zip((y, x), one.region.window, findings.contrast.window, strict=True)
            )
            sound = rise / np.maximum(1 + findings.residual[:, y, x].mean(axis=1), 0.01)
        curves[one.id] = Curve(times, rise, sound)
    return curves


def recording_facts(recording: Recording) -> dict[str, Any]:
    """Return what a report says of its input."""
    frames, rows, columns = recording.shape
    facts = {"name": recording.name, "format": recording.format, "frames": frames, "rows": rows, "columns": columns}
    return facts | {
        "fps": recording.fps,
        "unit": recording.unit,
        "complete": recording.complete,
        "metadata": dict(recording.metadata),
    }


def preparation_facts(analysis: Analysis) -> dict[str, Any]:
    """Return what was found from the data. Times are in the recording's time unit."""
    timeline, decay, diffusivity = analysis.timeline, analysis.decay, analysis.findings.contrast.diffusivity
    heating = timeline.heating
    return {
        "heating": heating.kind,
        "heating_start": heating.start,
        "heating_duration": heating.duration,
        "lock_in_frequency": heating.frequency,
        "cold_frames": heating.first_frame,
        "frames_used": len(timeline.frames),
        "held_frames": len(timeline.held),
        "torn_frames": len(timeline.torn),
        "saturated_frames": len(timeline.saturated),
        "shutter_freezes": len(timeline.resumed),
        "rescaled_frames": timeline.rescaled,
        "dead_pixels": int(decay.dead.sum()) if decay else None,
        "drift_px": decay.drift_px if decay else None,
        "noise": timeline.survey.noise,
        "diffusivity": diffusivity and diffusivity.value,
        "diffusivity_source": diffusivity and diffusivity.source,
    }


def warnings_of(analysis: Analysis) -> tuple[str, ...]:
    """Return what a reader of the result must bear in mind."""
    recording, timeline, warnings = analysis.recording, analysis.timeline, []
    if analysis.setup.pixel_mm is None:
        warnings.append("The pixel size was not given, so places and sizes are in pixels only.")
    if timeline.rescaled:
        warnings.append("Each frame was stretched to 8 bits on its own, so there are no depths, and sizes are rough.")
    elif recording.times is None:
        warnings.append("The frame rate is not known, so there are no depths.")
    elif analysis.findings.contrast.diffusivity is None:
        warnings.append("Depths need the material, the diffusivity, or the thickness of a part whose back wall shows.")
    elif analysis.decay and not timeline.has_cold:
        warnings.append(
            "No frame precedes the heating. Its start and the cold level are estimated, so depths are rough."
        )
    return (*recording.warnings, *warnings, *analysis.findings.warnings)
