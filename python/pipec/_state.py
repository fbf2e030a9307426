"""A loader's state as a dict of text, which any format of checkpoints can hold.

torch.distributed.checkpoint keeps one rank's value of each key, and loads only the keys that the
new loader's own state has. So a state that any rank can take up goes under a key that all share,
which lets the world change, and any other under a key of its rank's.
"""

import base64
import binascii
from collections.abc import Mapping

from ._errors import DataError
from ._native import inspect_state

_SHARED_KEY = "state"


def to_dict(state: bytes, rank: int, world: int) -> dict[str, str]:
    key = _SHARED_KEY if world == 1 or inspect_state(state).serves_any_rank else _rank_key(rank)
    return {key: base64.b64encode(state).decode()}


def from_dict(saved: Mapping[str, object], rank: int) -> bytes:
    if not isinstance(saved, Mapping):
        raise DataError(f"a state is a dict, but this is of the type {type(saved).__qualname__}")
    # The runtime decides whether another rank's will do.
    others = [key for key in saved if str(key).startswith("rank_")]
    keys = [key for key in (_rank_key(rank), _SHARED_KEY, *others) if key in saved]
    if not keys or not isinstance(text := saved[keys[0]], str):
        raise DataError(f"this is not a state that pipec saved: its keys are {list(saved)}")
    try:
        return base64.b64decode(text, validate=True)
    except (binascii.Error, ValueError):
        raise DataError("the state is damaged: it is not in base64") from None


def _rank_key(rank: int) -> str:
    return f"rank_{rank}"
