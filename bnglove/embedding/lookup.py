"""The part of `Embedding` that holds the vectors, and finds a word's."""

import numbers
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeAlias

from bnglove._utils.arrays import Floats
from bnglove._utils.checks import check_choice, check_flag, check_integer
from bnglove._utils.words import WordIndex, token_list
from bnglove.embedding.geometry import GEOMETRIES
from bnglove.embedding.search import unit_vectors

Key: TypeAlias = str | int  # a word, or its position


def is_number(key: object) -> bool:
    """Return whether this is a whole number, and not True or False."""
    return isinstance(key, numbers.Integral) and not isinstance(key, bool)


class Lookup:
    """The first part of `Embedding`."""

    def _adopt(
        self, vectors: Floats, words: Iterable[str], settings: dict[str, Any], geometry: str
    ) -> None:
        self._index = WordIndex(words)
        self._vectors = vectors
        self._vectors.flags.writeable = False  # the geometry caches what follows from them
        self.settings = settings
        if vectors.ndim != 2 or len(vectors) != len(self.words):
            raise ValueError(
                f"vectors has shape {vectors.shape}, and {len(self.words)} words need "
                f"shape ({len(self.words)}, dimensions)"
            )
        self._space = GEOMETRIES[check_choice("geometry", geometry, GEOMETRIES)](vectors)

    @property
    def words(self) -> list[str]:
        """The words, in the order of the vectors."""
        return self._index.words

    @property
    def vectors(self) -> Floats:
        """The vectors, one a row; read-only."""
        return self._vectors

    @property
    def geometry(self) -> str:
        """One of "cosine", "euclidean" and "poincare"."""
        return self._space.name

    @property
    def index_to_key(self) -> list[str]:
        """Another name for `words`, as in gensim."""
        return self.words

    @property
    def key_to_index(self) -> Mapping[str, int]:
        """Each word's position; read-only."""
        return self._index.positions

    @property
    def vector_size(self) -> int:
        """The number of dimensions."""
        return self.vectors.shape[1]

    def get_index(self, key: Key, default: int | None = None) -> int:
        """Return a word's position. For an unknown word, return `default` if there is one."""
        try:
            return self._place(key)
        except KeyError:
            if default is None:
                raise
            return default

    def has_index_for(self, key: Key) -> bool:
        """Return whether this is a known word, or the position of one."""
        return self.get_index(key, -1) >= 0

    def get_vector(self, key: Key, norm: bool = False) -> Floats:
        """Return a word's vector, scaled to length 1 if `norm` is true."""
        vector = self.vectors[self._place(key)]
        return unit_vectors(vector) if check_flag("norm", norm) else vector

    def get_normed_vectors(self) -> Floats:
        """Return all the vectors, each scaled to length 1. A zero vector stays zero."""
        return unit_vectors(self.vectors)

    def _place(self, key: Any) -> int:
        if not is_number(key):
            return self._index.find(key)
        if (named := self._index.positions.get(str(key))) is not None:
            if self.settings.get("integer_keys"):
                return named
            if self.settings.get("counts", {}).get("graph"):
                raise TypeError(f"{key} may be a node or a position; for the node, write '{key}'")
        if not 0 <= key < len(self):
            raise KeyError(f"{key} is not the position of any of the {len(self):,} words")
        return int(key)

    def _known_places(self, keys: Iterable[Any], name: str) -> list[int]:
        places = (self.get_index(key, -1) for key in token_list(keys, name))
        return [place for place in places if place >= 0]

    def _first(self, restrict_vocab: int | None) -> slice:
        if restrict_vocab is None:
            return slice(0, len(self))
        return slice(0, check_integer("restrict_vocab", restrict_vocab))

    def _check_flat(self, operation: str) -> None:
        if self.geometry == "poincare":
            raise ValueError(
                f"{operation} has no meaning in the Poincaré ball; ask for the neighbours of one "
                "word, or for distance, depth or is_a_score"
            )

    def __getitem__(self, words: Key | Iterable[Key]) -> Floats:
        if isinstance(words, str) or not isinstance(words, Iterable):
            return self.vectors[self._place(words)]
        return self.vectors[list(map(self._place, words))]

    def __contains__(self, word: object) -> bool:
        is_name = is_number(word) and self.settings.get("integer_keys")
        return (str(word) if is_name else word) in self._index.positions

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __len__(self) -> int:
        return len(self.words)
