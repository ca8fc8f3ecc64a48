"""Procedures: a test's set-up and its user's acceptance limits, written once and applied to every part."""

from heatlens.procedure.limits import Limit
from heatlens.procedure.places import Datum, KnownDefect, Zone
from heatlens.procedure.procedure import Procedure, ProcedureLike, ReferencePlate, as_procedure, load_procedure

__all__ = [
    "Datum",
    "KnownDefect",
    "Limit",
    "Procedure",
    "ProcedureLike",
    "ReferencePlate",
    "Zone",
    "as_procedure",
    "load_procedure",
]
