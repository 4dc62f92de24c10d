"""Checks of users' arguments. Each error gives the value received and the remedy."""

import difflib
import itertools
import math
import numbers
import re
import unicodedata
from collections.abc import Collection, Iterable

import numpy as np
from numpy.typing import ArrayLike

from bnglove._utils.arrays import Floats
from bnglove._utils.messages import brief, option

_LARGEST_INTEGER = 2**63 - 1
_LONGEST_TYPO = 200
_MOST_COMPARED = 30_000  # words, from the first, which are usually the most frequent
_BYTES = re.compile(r"\s*(\d+(?:\.\d+)?)\s*([KMGT]?)(i?)B?\s*", re.IGNORECASE)
_FEWEST_BYTES = 10**6


class TooLargeError(ValueError):
    """The work would need more memory than this machine has."""


class DivergenceError(ValueError):
    """An optimiser's numbers overflowed, or ran away."""


def check_integer(name: str, value: object, least: int = 1, most: int = _LARGEST_INTEGER) -> int:
    """Return `value` as an int from `least` to `most`. It may be a float, as R's 5 is."""
    if type(value) is int and least <= value <= most:
        return value
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(option(name) + f" must be a whole number, got {brief(value)}")
    if int(value) < least:
        raise ValueError(option(name) + f" must be at least {least}, got {value}")
    if int(value) > most:
        raise ValueError(option(name) + f" must be at most {most:,}, got {value}")
    return int(value)


def check_positive(name: str, value: object, below: float = math.inf) -> float:
    """Return `value` as a float strictly between 0 and `below`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(option(name) + f" must be a number, got {brief(value)}")
    if not 0 < float(value) < below:
        limit = "finite" if below == math.inf else f"below {below:g}"
        raise ValueError(option(name) + f" must be above 0 and {limit}, got {value}")
    return float(value)


def check_between(name: str, value: object, least: float, most: float) -> float:
    """Return `value` as a float from `least` to `most`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(option(name) + f" must be a number, got {brief(value)}")
    if not least <= float(value) <= most:
        raise ValueError(option(name) + f" must be from {least:g} to {most:g}, got {value}")
    return float(value)


def check_bytes(name: str, value: object) -> int:
    """Return a number of bytes, which may be written as "4GB" or "500 MiB"."""
    if not isinstance(value, str):
        n_bytes = check_positive(name, value)
    elif match := _BYTES.fullmatch(value):
        base = 1024 if match[3] else 1000
        n_bytes = float(match[1]) * base ** " KMGT".index(match[2].upper() or " ")
    else:
        raise ValueError(
            option(name) + f" must be a size such as '4GB' or '500MB', got {brief(value)}"
        )
    if n_bytes < _FEWEST_BYTES:
        raise ValueError(
            option(name) + f" must be at least 1MB, and {brief(value)} is in bytes; try '4GB'"
        )
    return int(min(n_bytes, _LARGEST_INTEGER))


def check_flag(name: str, value: object) -> bool:
    """Return `value` as a bool, refusing what is merely truthy."""
    if value is True or value is False:
        return value
    if not isinstance(value, np.bool_):
        raise TypeError(option(name) + f" must be True or False, got {brief(value)}")
    return bool(value)


def check_choice(name: str, value: object, choices: Collection[str]) -> str:
    """Return `value` if it is one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        listed = ", ".join(map(repr, choices))
        raise ValueError(option(name) + f" must be one of {listed}, got {brief(value)}")
    return value


def check_strings(name: str, values: object) -> tuple[str, ...]:
    """Return one string, or several, as a tuple."""
    is_one = isinstance(values, str | bytes) or not isinstance(values, Iterable)
    listed = (values,) if is_one else tuple(values)  # type: ignore[arg-type]
    for value in listed:
        if not isinstance(value, str):
            raise TypeError(option(name) + f" must hold strings, got {brief(value)}")
    return tuple(map(str, listed))


def check_seed(seed: object) -> int:
    """Return a seed that NumPy and our own hashes accept."""
    return check_integer("seed", seed, least=0)


def check_finite(name: str, values: ArrayLike) -> Floats:
    """Return `values` as an array of finite floats; float32 stays as it is."""
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(
            option(name) + f" must be a rectangular array of numbers: {error}"
        ) from None
    if array.dtype.kind not in "biuf":
        raise TypeError(option(name) + f" must hold real numbers, got {brief(values)}")
    if array.dtype != np.float32:
        array = array.astype(np.float64, copy=False)
    if not np.isfinite(array).all():
        place = np.argwhere(~np.isfinite(np.atleast_1d(array)))[0]
        found = np.atleast_1d(array)[tuple(place)]
        raise ValueError(option(name) + f" must be finite, but {name}{place.tolist()} is {found}")
    return array


def suggest(typed: str, known: Iterable[str]) -> str:
    """Return a clause that offers close spellings, or an empty string."""
    spellings: dict[str, str] = {}
    for word in known:
        spellings.setdefault(unicodedata.normalize("NFKC", word).casefold(), word)
    folded = unicodedata.normalize("NFKC", typed[:_LONGEST_TYPO]).casefold()
    compared = {*itertools.islice(spellings, _MOST_COMPARED), *({folded} & spellings.keys())}
    close = [spellings[match] for match in difflib.get_close_matches(folded, compared, n=3)]
    return f"; did you mean {' or '.join(map(repr, close))}?" if close else ""
