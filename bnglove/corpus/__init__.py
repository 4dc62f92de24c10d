"""From files, texts and token lists to token ids."""

from bnglove.corpus.documents import Corpus
from bnglove.corpus.reading import read_corpus, read_texts
from bnglove.corpus.tokenizer import Tokenizer

__all__ = ["Corpus", "Tokenizer", "read_corpus", "read_texts"]
