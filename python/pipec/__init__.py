"""Compiled input pipelines for training.

Example:
    loader = pipec.load("train.pipe", params={"root": "photos"}, output="torch")
    for epoch in range(90):
        for batch in loader:
            ...
"""

from ._compiler import build
from ._errors import (
    CancelledError,
    CompileError,
    DataError,
    DeviceError,
    Error,
    ExternError,
    OutOfMemoryError,
    PipelineWarning,
    TransportError,
    UsageError,
)
from ._externs import indexed
from ._load import load
from ._loader import Loader
from ._native import Tensor, __version__
from ._profile import CacheForecast, PartProfile, Profile, StageProfile

__all__ = [
    "CacheForecast",
    "CancelledError",
    "CompileError",
    "DataError",
    "DeviceError",
    "Error",
    "ExternError",
    "Loader",
    "OutOfMemoryError",
    "PartProfile",
    "PipelineWarning",
    "Profile",
    "StageProfile",
    "Tensor",
    "TransportError",
    "UsageError",
    "__version__",
    "build",
    "indexed",
    "load",
]
