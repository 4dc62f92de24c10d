"""`TopicEmbedding`: vectors of words in context."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bnglove._utils.arrays import Csr, Floats, Ints
from bnglove._utils.checks import check_choice, check_finite, check_integer, check_positive
from bnglove._utils.words import token_list
from bnglove.corpus.token_ids import token_lists
from bnglove.embedding.geometry import largest, unit_vectors
from bnglove.embedding.queries import Key, places_of_tokens
from bnglove.embedding.vectors import Embedding, read_embedding
from bnglove.io.archive import Record, matrix_content, read_matrix

COMBINATIONS = ("tcv", "twe")

_FOLDING_STEPS = 20


@dataclass(frozen=True)
class Topics:
    """An LDA model, with a vector for each topic."""

    vectors: Floats  # (T, D)
    counts: Csr  # (V, T): each word's tokens under each topic
    alpha: Floats  # (T,)
    eta: float
    idf: Floats  # (V,)
    combination: str

    @cached_property
    def _totals(self) -> Floats:
        return self.counts.sum(axis=0) + self.eta * self.counts.shape[0]

    def likelihoods(self, words: Ints) -> Floats:
        """Return P(w | z), with a row for each word."""
        return (self.counts[words].toarray() + self.eta) / self._totals

    def proportions(self, likelihoods: Floats, repeats: Ints) -> Floats:
        """Return P(z | c) by EM, for a context that has these words this many times."""
        proportions = np.full(len(self.alpha), 1 / len(self.alpha))
        for _ in range(_FOLDING_STEPS):
            proportions = self.alpha + proportions * (
                (repeats / (likelihoods @ proportions)) @ likelihoods
            )
            proportions /= proportions.sum()
        return proportions

    def combined(self, word_vectors: Floats, probabilities: Floats) -> Floats:
        """Return each word's vector under the topics, weighted by its row of `probabilities`."""
        if self.combination == "tcv":
            lengths = probabilities @ np.linalg.norm(self.vectors, axis=1)
            word_vectors = unit_vectors(word_vectors) * lengths[:, None]
        return np.hstack([word_vectors, probabilities @ self.vectors])


def _likeliest(weights: Floats, top_topics: int) -> Floats:
    """Keep the largest of each row, and scale them to add up to 1."""
    kept = np.argsort(-weights, axis=1, kind="stable")[:, : check_integer("top_topics", top_topics)]
    probabilities = np.zeros_like(weights)
    np.put_along_axis(probabilities, kept, np.take_along_axis(weights, kept, axis=1), axis=1)
    return probabilities / probabilities.sum(axis=1, keepdims=True)


class TopicEmbedding(Embedding):
    """What `bnglove.methods.topic_vectors` returns.

    As an `Embedding` it holds each word's vector w, out of context. Under a topic, w is joined
    with the topic's vector, so vectors in context, and those of documents, are twice as long.

    A context is a list of tokens, in which unknown ones are passed over. `top_topics` is how many
    of a word's likeliest topics are kept.
    """

    _KIND = "TopicEmbedding"
    _topics: Topics

    def __init__(self, *arguments: Any, **options: Any) -> None:
        raise TypeError("make a TopicEmbedding with bnglove.methods.topic_vectors")

    @classmethod
    def _of(cls, words: Embedding, topics: Topics) -> "TopicEmbedding":
        embedding = cls.__new__(cls)
        embedding._adopt(words.vectors, words.words, words.settings, "cosine")
        embedding._topics = topics
        return embedding

    @property
    def topic_vectors(self) -> Floats:
        """The topics' vectors, shape (T, D)."""
        return self._topics.vectors.copy()

    def topic_words(self, topic: int, topn: int = 10) -> list[str]:
        """Return the words with the most tokens under a topic.

        Parameters
        ----------
        topic, topn : int

        Returns
        -------
        list of str
        """
        topic = check_integer("topic", topic, least=0, most=len(self._topics.alpha) - 1)
        counts = self._topics.counts[:, [topic]].toarray()[:, 0].astype(np.float64)
        return [
            self.index_to_key[n] for n in largest(counts, check_integer("topn", topn)) if counts[n]
        ]

    def topic_probabilities(self, word: str, context: Iterable[str]) -> Floats:
        """Return P(z | w, c), which goes as P(z | c) P(w | z).

        Parameters
        ----------
        word : str
        context : iterable of str

        Returns
        -------
        ndarray, shape (T,)
        """
        topics, place = self._topics, self._asked(word)
        words, repeats = self._tallied(token_list(context, "context"))
        weights = topics.likelihoods(np.array([place]))[0]
        weights *= topics.proportions(topics.likelihoods(words), repeats)
        return weights / weights.sum()

    def vector_in_context(
        self, word: str, context: Iterable[str], *, top_topics: int = 1
    ) -> Floats:
        """Return the word's vectors under its likeliest topics, weighted by their probabilities.

        Parameters
        ----------
        word : str
        context : iterable of str
        top_topics : int

        Returns
        -------
        ndarray, shape (2 D,)
        """
        probabilities = _likeliest(self.topic_probabilities(word, context)[None], top_topics)
        return self._topics.combined(self[[word]], probabilities)[0]

    def similarity_in_context(
        self,
        a: str,
        a_context: Iterable[str],
        b: str,
        b_context: Iterable[str],
        *,
        top_topics: int = 1,
    ) -> float:
        """Return the mean cosine over the two words' pairs of topics, by probability (AvgSimC).

        Parameters
        ----------
        a, b : str
        a_context, b_context : iterable of str
        top_topics : int

        Returns
        -------
        float
        """

        def mean_direction(word: str, context: Iterable[str]) -> Floats:
            (probabilities,) = _likeliest(self.topic_probabilities(word, context)[None], top_topics)
            kept = np.flatnonzero(probabilities)
            certain = (kept[:, None] == np.arange(len(probabilities))).astype(np.float64)
            senses = self._topics.combined(self[[word] * len(kept)], certain)
            return probabilities[kept] @ unit_vectors(senses)

        return float(np.clip(mean_direction(a, a_context) @ mean_direction(b, b_context), -1, 1))

    def document_vectors(
        self, documents: Iterable[Iterable[Key]], *, top_topics: int = 1
    ) -> Floats:
        """Return each document's sum of its words' vectors in it, weighted by TF-IDF.

        Parameters
        ----------
        documents : Corpus or iterable of iterable of str
        top_topics : int

        Returns
        -------
        ndarray, shape (documents, 2 D)
            Zero for a document with no known token. TF is a word's fraction of the known tokens.
        """
        topics, sums = self._topics, []
        top_topics = check_integer("top_topics", top_topics)
        for words, repeats in map(self._tallied, token_lists(documents)):
            likelihoods = topics.likelihoods(words)
            probabilities = _likeliest(
                likelihoods * topics.proportions(likelihoods, repeats), top_topics
            )
            weights = repeats * topics.idf[words] / max(1, repeats.sum())
            sums.append(weights @ topics.combined(self.vectors[words], probabilities))
        return np.array(sums, self.vectors.dtype).reshape(len(sums), 2 * self.vectors.shape[1])

    def _tallied(self, tokens: list[str]) -> tuple[Ints, Ints]:
        places = places_of_tokens(self, tokens)
        return np.unique(places[places >= 0], return_counts=True)

    def _content(self) -> dict[str, Any]:
        topics = self._topics
        return super()._content() | {
            "topic_vectors": topics.vectors,
            "topic_counts": matrix_content(topics.counts),
            "alpha": topics.alpha,
            "eta": topics.eta,
            "idf": topics.idf,
            "combination": topics.combination,
        }

    def __reduce__(self) -> tuple[Any, ...]:
        return self._of, (Embedding._around(self.vectors, self.words, self.settings), self._topics)

    def __repr__(self) -> str:
        return (
            f"<TopicEmbedding: {len(self):,} words, {self.vectors.shape[1]} dimensions, "
            f"{len(self._topics.alpha)} topics>"
        )


def with_topics(words: Embedding, topics: Topics) -> TopicEmbedding:
    """Join the words' vectors and their topics, without copying them."""
    return TopicEmbedding._of(words, topics)


def read_topic_embedding(record: Record) -> TopicEmbedding:
    """Return the embedding of a saved file."""
    words, alpha = read_embedding(record), record.array("alpha", "f8", (None,))
    (n_words, dims), n_topics = words.vectors.shape, len(alpha)
    counts = read_matrix(record.part("topic_counts"), (n_words, n_topics))
    if not (check_finite("alpha", alpha).min() > 0 and (counts.data >= 0).all()):
        raise ValueError("a topic's prior or count is negative")
    topics = Topics(
        check_finite("topic_vectors", record.array("topic_vectors", "f4", (n_topics, dims))),
        counts,
        alpha,
        check_positive("eta", record.value("eta", float)),
        check_finite("idf", record.array("idf", "f8", (n_words,))),
        check_choice("combination", record.value("combination", str), COMBINATIONS),
    )
    return with_topics(words, topics)
