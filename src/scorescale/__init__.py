"""False alarms in speaker recognition, and thresholds that deliver the rate asked for.

Rates are fractions. A trial is accepted when ``score >= threshold``. A score matrix
has a row for each test segment and a column for each model; NaN means "no trial".
"""

from types import ModuleType
lazy from importlib import import_module
lazy from importlib.util import find_spec

# Loading on first use spares `evaluate` and `screen` the import of scikit-learn.
lazy from scorescale.evaluation import evaluate
lazy from scorescale.files import (
    read_scores,
    read_thresholds,
    write_scores,
    write_thresholds,
)
lazy from scorescale.metrics import Rate
lazy from scorescale.scalers import CrossFitGaussianizer, Gaussianizer, ZNorm
lazy from scorescale.thresholds import normalize, set_thresholds
lazy from scorescale.trials import ScoreMatrix, Trials, as_trials

__all__ = [
    "CrossFitGaussianizer",
    "Gaussianizer",
    "Rate",
    "ScoreMatrix",
    "Trials",
    "ZNorm",
    "as_trials",
    "evaluate",
    "normalize",
    "read_scores",
    "read_thresholds",
    "set_thresholds",
    "write_scores",
    "write_thresholds",
]


def __getattr__(name: str) -> ModuleType:
    if name.isidentifier() and find_spec(f"{__name__}.{name}"):
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
