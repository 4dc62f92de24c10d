"""Finds a user's sets of words in a fit, names those that it lacks, and suggests more."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bnglove._utils.arrays import Ints
from bnglove._utils.checks import check_integer, check_positive, suggest
from bnglove._utils.threads import serial_blas
from bnglove.corpus.entries import Entries, Vocabulary, named_entries
from bnglove.counting import Counts
from bnglove.counting.access import (
    index_of,
)
from bnglove.uncertainty.draws import Source
from bnglove.uncertainty.results import Scores


def vocabulary_of(counts: Counts) -> Vocabulary:
    """Return the counts' words, to be found as their text was tokenised."""
    return Vocabulary(index_of(counts), counts.settings)


def find_sets(counts: Counts, sets: Mapping[str, Entries]) -> tuple[list[Ints], list[str]]:
    """Return the places of each set's distinct words, and the entries that stand for none.

    A pattern or a concept adds all of its words to the set.
    """
    return sets_among(vocabulary_of(counts), sets, "in the fit")


def sets_among(
    vocabulary: Vocabulary, sets: Mapping[str, Entries], known_as: str
) -> tuple[list[Ints], list[str]]:
    """Do the work of `find_sets`. Messages say that a missing word is not `known_as`."""

    def named(entry: str) -> str:
        reason = vocabulary.why_missing(entry)
        return f"{entry!r} ({reason.removeprefix('; ')})" if reason else repr(entry)

    found, missing = [], {}
    for name, given in sets.items():
        if not (words := [word for each in named_entries(name, given).values() for word in each]):
            raise ValueError(f"{name} is empty; give at least one word")
        places = {word: vocabulary.places_like(word) for word in words}
        if not (known := list(dict.fromkeys(n for each in places.values() for n in each))):
            raise ValueError(
                f"none of the words given as {name} is {known_as}: {', '.join(map(named, words))}"
                + suggest(words[0], vocabulary.words)
            )
        found.append(np.array(known))
        if absent := [word for word, each in places.items() if not each]:
            missing[name] = absent

    if missing:
        lists = "; ".join(f"{', '.join(map(named, v))} from {name}" for name, v in missing.items())
        warnings.warn(f"These words are not {known_as}, and were left out: {lists}.", stacklevel=5)
    return found, list(dict.fromkeys(word for words in missing.values() for word in words))


def check_disjoint(words: Sequence[str], first: Ints, second: Ints, names: str) -> None:
    """Refuse two opposed sets that share a word."""
    for place in np.intersect1d(first, second)[:1]:
        raise ValueError(f"{names} both hold {words[place]!r}; put it in only one")


def expansion(
    source: Source,
    counts: Counts,
    words: Entries,
    settings: dict[str, Any],
    papers: tuple[str, ...],
) -> Scores:
    """Return the words nearest to the mean direction of these, as many as `settings` ask for."""
    check_positive("prob", settings["prob"], below=1)
    (seeds,), missing = find_sets(counts, {"words": words})
    topn = min(check_integer("topn", settings["topn"]), len(counts.words) - len(seeds))
    with serial_blas():
        query, blur = source.query_of(seeds)
        asked = query[None], [blur], [seeds.tolist()], topn, settings["prob"]
        ((places, *numbers), chances), *_ = source.neighbourhoods.search(*asked)

    used = [counts.words[place] for place in seeds]
    settings = {"label": "word", "words": used, **settings, "topn": topn}
    labels, (cosines, low, high) = [counts.words[n] for n in places], numbers
    columns = {"probability": chances}
    return Scores(labels, cosines, low, high, settings, columns, missing, _papers=papers)
