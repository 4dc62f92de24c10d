"""From files and token lists to token ids."""

from bnglove.corpus.documents import Corpus
from bnglove.corpus.reading import read_corpus

__all__ = ["Corpus", "read_corpus"]
