"""Loads each artifact once.

While a library is loaded, each further load of it holds a descriptor for good.
"""

import collections
import os
import weakref
from pathlib import Path

from ._native import Artifact

_loaded: weakref.WeakValueDictionary[tuple[int, int], Artifact] = weakref.WeakValueDictionary()
_recent: collections.deque[Artifact] = collections.deque(maxlen=16)


def open_artifact(path: Path, *, is_cached: bool) -> Artifact:
    """One in the compile cache never changes, so it stays loaded after its last loader."""
    try:
        status = path.stat()
    except OSError:
        return Artifact(os.fsencode(path))  # The runtime says what is wrong.
    file = status.st_dev, status.st_ino
    artifact = _loaded.get(file)
    if artifact is None:
        artifact = _loaded[file] = Artifact(os.fsencode(path))
    if is_cached and artifact not in _recent:
        _recent.append(artifact)
    return artifact
