"""The options `fit=`, `subwords=` and `prior=`, which choose the vectors that describe contexts."""

from typing import Any, NamedTuple

import numpy as np

from bnglove._utils.arrays import Floats, Ints, Numbers
from bnglove._utils.messages import brief, keyword
from bnglove._utils.references import papers_of_vectors
from bnglove._utils.words import WordIndex
from bnglove.analysis.concordance import Concordance
from bnglove.analysis.contexts import context_table, side_vectors, word_vectors
from bnglove.analysis.design import Design
from bnglove.analysis.embedding_regression import COMMON_USES, FEWEST_COMMON_WORDS, Study
from bnglove.analysis.question import Question
from bnglove.corpus.token_ids import END_OF_DOCUMENT, TokenStream
from bnglove.corpus.units.tokens import Tokens
from bnglove.counting import Counts
from bnglove.counting.access import documents_behind
from bnglove.embedding import Embedding
from bnglove.posterior import Fit
from bnglove.priors.predictor import check_priors, name_of_prior

_TELLING_WORDS = 500  # whose frequencies show which groups a saved fit saw
# The gap between the shares of two groups that a fit has seen. At 1, 12% of the p-values of random
# groups of speeches were under 0.05.
_UNEVENLY_FITTED = 0.25


class Vectors(NamedTuple):
    """The options that choose the vectors with which contexts are described."""

    fit: Fit | Embedding | None
    subwords: bool
    prior: Embedding | None

    def settings(self) -> dict[str, Any]:
        """Check the options, and return them as a result keeps them."""
        check_priors(self.subwords, self.prior)
        prior = None if self.prior is None else name_of_prior(self.prior)
        return {
            "fit": _embedding_of(self.fit) is not None,
            "subwords": self.subwords,
            "prior": prior,
        }

    def of_words(
        self, question: Question, most_tokens: int | None = None
    ) -> tuple[Floats, tuple[str, ...]]:
        """Return the `word_vectors` of a question's text, and the papers behind any given ones."""
        text, embedding = question.text, _embedding_of(self.fit)
        if isinstance(self.fit, Fit):
            _check_fitted_evenly(self.fit, question.stream, question.design)
        _check_size(text)
        work = question.settings["seed"], question.threads, most_tokens
        papers = () if embedding is None else papers_of_vectors(embedding.settings)
        return word_vectors(text, embedding, self.subwords, self.prior, *work), papers

    def study(self, question: Question) -> Study:
        """Describe the contexts of a question's text. The caller holds BLAS to one thread."""
        text, design = question.text, question.design
        seed, prob, threads = question.settings["seed"], question.settings["prob"], question.threads
        _check_size(text)
        sides, (vectors, papers) = side_vectors(text, seed, threads), self.of_words(question)
        table = context_table(text, vectors, sides)
        sources = question.metadata, prob, threads, papers, question.quoter
        return Study(text, design, table, *sources, vectors)


def _embedding_of(fit: object) -> Embedding | None:
    if fit is None or isinstance(fit, Embedding):
        return fit
    if isinstance(fit, Fit):
        return fit.embedding
    raise TypeError(keyword("fit") + f" must be a Fit or an Embedding, got {brief(fit)}")


def _check_fitted_evenly(fit: Fit, stream: TokenStream, design: Design) -> None:
    """Refuse vectors that saw one group more, since they describe its contexts more sharply."""
    names, of_levels = design.coarse_groups()
    sizes = np.bincount(groups := of_levels[design.levels])
    if (fitted := documents_behind(fit.model.counts)) is None:
        is_seen = _groups_counted_in(fit.model.counts, stream, design.documents, groups)[groups]
    else:
        hashes = Tokens.of(stream).fingerprints.hashes[design.documents]
        is_seen = np.isin(hashes, fitted.fingerprints.hashes)
    shares = np.bincount(groups, is_seen) / sizes
    most, least = shares.argmax(), shares.argmin()
    by_chance = 3 * is_seen.std() * np.sqrt(1 / sizes[most] + 1 / sizes[least])
    if shares[most] - shares[least] > max(_UNEVENLY_FITTED, by_chance):
        raise ValueError(
            keyword("fit") + f" was fitted to {shares[most]:.0%} of the {brief(names[most])} "
            f"documents and {shares[least]:.0%} of the {brief(names[least])} ones, which would "
            "pass for a difference; fit them all, or leave it out"
        )


def _groups_counted_in(
    counts: Counts, stream: TokenStream, documents: Ints, groups: Ints
) -> Numbers:
    """Return any groups whose tokens add up to the frequencies of the counts' first words."""
    n_groups, words = groups.max() + 1, counts.words[:_TELLING_WORDS]
    if counts.frequencies is None or len(words) <= n_groups:
        return np.zeros(n_groups, bool)
    is_end = stream.ids == END_OF_DOCUMENT
    of_documents = np.full(np.count_nonzero(is_end) + 1, n_groups)
    of_documents[documents] = groups
    places = np.append(WordIndex(words).places_of(stream.words), -1)[stream.ids]
    cells = (places * (n_groups + 1) + of_documents[np.cumsum(is_end)])[places >= 0]
    uses = np.bincount(cells, minlength=len(words) * (n_groups + 1)).reshape(len(words), -1)[:, :-1]
    frequencies = counts.frequencies[: len(words)]
    is_counted = np.linalg.lstsq(uses, frequencies, rcond=None)[0] > 0.5
    return is_counted & np.array_equal(uses @ is_counted, frequencies)


def _check_size(text: Concordance) -> None:
    if (n_common := text.n_words_with(COMMON_USES)) < FEWEST_COMMON_WORDS:
        raise ValueError(
            f"too little text: {n_common} word(s) are used {COMMON_USES} times or more in its "
            f"{text.frequencies.sum():,} tokens, and at least {FEWEST_COMMON_WORDS} such words are "
            "needed to learn what is usual"
        )
