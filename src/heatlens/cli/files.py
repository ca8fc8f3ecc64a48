"""``heatlens info`` and ``heatlens convert``."""

import argparse
import json
from typing import TYPE_CHECKING, Any

from heatlens.cli.options import READING, RECORDING, add_reading_options, given
from heatlens.cli.printing import print_notes
from heatlens.text import counted

if TYPE_CHECKING:
    from heatlens.recording import Recording

SAMPLED_FRAMES = 8  # whose values `info` reports: enough to show the scale, and quick on any file


def add_commands(commands: Any) -> None:
    """Add the two commands."""
    info = commands.add_parser("info", help="say what a recording holds", description="Say what a recording holds.")
    info.add_argument("recording", **RECORDING)
    info.add_argument("--json", action="store_true", help="print it for a program to read")
    add_reading_options(info)
    info.set_defaults(run=_info)

    about = "write a recording as compressed HDF5 or TIFF, without loss"
    convert = commands.add_parser("convert", help=about, description=about[0].upper() + about[1:] + ".")
    convert.add_argument("recording", **RECORDING)
    convert.add_argument("out", metavar="OUT", help="a name that ends in .h5, .hdf5, .tif or .tiff")
    convert.add_argument("--overwrite", action="store_true", help="replace OUT if it exists")
    add_reading_options(convert)
    convert.set_defaults(run=_convert)


def _info(arguments: argparse.Namespace) -> None:
    from heatlens import io

    facts = _facts(io.open(arguments.recording, **given(arguments, READING)))
    print(json.dumps(facts, indent=2) if arguments.json else _in_words(facts))


def _convert(arguments: argparse.Namespace) -> None:
    from heatlens.conversion import convert

    saved = convert(arguments.recording, arguments.out, overwrite=arguments.overwrite, **given(arguments, READING))
    count, rows, columns = saved.shape
    print(f"Wrote {counted(count, 'frame')} of {columns} x {rows} to {arguments.out}")
    print_notes(saved.warnings)


def _facts(recording: "Recording") -> dict[str, Any]:
    import numpy as np

    count, rows, columns = recording.shape
    sample = recording[:SAMPLED_FRAMES]
    values = sample[np.isfinite(sample)]
    steps = np.diff(recording.clock)
    return {
        "name": recording.name,
        "format": recording.format,
        "frames": count,
        "rows": rows,
        "columns": columns,
        "fps": recording.fps,
        "duration_s": None if recording.times is None else float(recording.times[-1]),
        "step_range_s": [float(steps.min()), float(steps.max())] if recording.fps else None,
        "unit": recording.unit,
        "sampled_frames": len(sample),
        "sampled_range": [float(values.min()), float(values.max())] if values.size else None,
        "complete": recording.complete,
        "metadata": dict(recording.metadata),
        "warnings": list(recording.warnings),
    }


def _in_words(facts: dict[str, Any]) -> str:
    lines = {
        "File": facts["name"],
        "Format": facts["format"],
        "Frames": f"{facts['frames']}" + ("" if facts["complete"] else " (cut short)"),
        "Size": f"{facts['columns']} x {facts['rows']} pixels (columns x rows)",
    }
    if facts["fps"]:
        shortest, longest = facts["step_range_s"]
        uneven = f", uneven: {shortest:.4g} to {longest:.4g} s apart" if longest > 1.5 * shortest else ""
        lines |= {"Rate": f"{facts['fps']:.4g} Hz{uneven}", "Duration": f"{facts['duration_s']:.4g} s"}
    elif facts["frames"] > 1:
        lines["Rate"] = "unknown; give it with --fps"
    lines["Unit"] = {"counts": "counts (the file names no temperature scale; none is needed)"}.get(
        facts["unit"], "degC"
    )
    where = f" in the first {facts['sampled_frames']} frames" if facts["frames"] > facts["sampled_frames"] else ""
    lines["Values"] = ("{:.6g} to {:.6g}".format(*facts["sampled_range"]) if facts["sampled_range"] else "none") + where
    about = [(key.replace("_", " ").capitalize(), value) for key, value in facts["metadata"].items()]
    rows = [*lines.items(), *about, *(("Note", warning) for warning in facts["warnings"])]
    width = max(len(label) for label, _ in rows)
    printable = ("".join(filter(str.isprintable, f"{label:{width}}  {value}")) for label, value in rows)
    return "\n".join(printable)
