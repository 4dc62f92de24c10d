"""The text that a vectorizer was trained on, which `partial_fit` goes on from."""

from pathlib import Path

from bnglove.corpus import Corpus
from bnglove.corpus.documents import content_of, tokens_alone
from bnglove.corpus.source import Source


class TrainingText:
    """A corpus. A lazy one stays in its files, so those must not change."""

    def __init__(self, corpus: Corpus) -> None:
        content = content_of(corpus)
        files = content.files if isinstance(content, Source) else []
        self._corpus, self._stamps = corpus, {file: _stamp(file) for file in files}

    def in_memory(self) -> Corpus:
        """Return the tokens as they were at the fit."""
        for file, stamp in self._stamps.items():
            if _stamp(file) != stamp:
                raise ValueError(
                    f"{file} has changed or gone since the vectorizer was fitted to it, and its "
                    "text is needed again; call fit, with a corpus read with lazy=False if the "
                    "files will change"
                )
        return tokens_alone(self._corpus)

    def __deepcopy__(self, memo: object) -> "TrainingText":
        return self  # it never changes


def _stamp(file: str) -> tuple[int, int] | None:
    try:
        status = Path(file).stat()
    except FileNotFoundError:
        return None
    return status.st_size, status.st_mtime_ns
