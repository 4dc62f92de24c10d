"""`infer_vectors` on words that were held out, and intervals with the priors."""

import warnings

import numpy as np

import bnglove
from benchmarks.measure import print_table
from benchmarks.peers import small
from benchmarks.small_corpora import best_settings, corpus_of, minilm
from benchmarks.studies.calibration import neighbour_coverage, pair_coverage, shared_words
from bnglove.analysis.concordance import Concordance
from bnglove.corpus.documents import token_stream
from bnglove.embedding.geometry import unit_vectors

N_WORDS = 300
SENTENCE = 12  # tokens on each side of the word, since the corpus has no marks of sentences
N_SENTENCES = 0, 2, 10


class HeldOut:
    """1M tokens without 300 of their words, and ten sentences for each from other articles."""

    def __init__(self, part):
        self.whole, small_part = corpus_of(part, "16M"), corpus_of(part, "1M")
        self._rng, counts = np.random.default_rng(0), bnglove.count(small_part, window=1)
        is_middling = (counts.frequencies >= 10) & (counts.frequencies <= 100)
        candidates = [
            word for word in np.array(counts.words)[is_middling].tolist() if word.isalpha()
        ]
        later = self.whole.subset(slice(len(small_part), None))
        later = Concordance.of(
            token_stream(later), np.arange(len(later)), bnglove.Tokenizer("whitespace")
        )

        self.sentences = {}
        for word in self._rng.permutation(candidates).tolist():
            if len(self.sentences) < N_WORDS and len(found := self._sample(later, word)) == 10:
                self.sentences[word] = found
        self.words = list(self.sentences)
        self.corpus = bnglove.Corpus(map(self._without_words, small_part))

    def _without_words(self, tokens):
        return [token for token in tokens if token not in self.sentences]

    def _sample(self, text, word):
        """Return up to ten sentences with the word, each from an article of its own."""
        places = self._rng.permutation(text.find(word).places)
        firsts = np.sort(np.unique(text.documents_of(places), return_index=True)[1])[:10]
        spans = (text.ids[max(0, at - SENTENCE) : at + SENTENCE + 1] for at in places[firsts])
        return [[text.index.words[n] for n in span.tolist() if n >= 0] for span in spans]

    def text(self, n_sentences):
        """Return each word's first sentences, in which no other held-out word stands."""
        return [
            [token for token in sentence if token == word or token not in self.sentences]
            for word, sentences in self.sentences.items()
            for sentence in sentences[:n_sentences]
        ]


def ranks_in(reference, known, words, vectors):
    """Map a method's space onto the reference by least squares, and rank each word's own vector."""
    source, target = (unit_vectors(each[known.words]) for each in (known, reference))
    centre, origin = source.mean(axis=0), target.mean(axis=0)
    gram = (source - centre).T @ (source - centre)
    mapping = np.linalg.solve(gram + np.eye(len(gram)), (source - centre).T @ (target - origin))
    guesses = unit_vectors((unit_vectors(vectors) - centre) @ mapping)
    own = (guesses * unit_vectors(unit_vectors(reference[words]) - origin)).sum(axis=1)
    return 1 + (guesses @ unit_vectors(target - origin).T > own[:, None]).sum(axis=1)


def interval_coverage(fit, inferred, text):
    """How often an interval holds the cosine that hundreds of uses give, for near and far words."""
    settled, rng, is_covered = fit.infer_vectors(inferred.words, text), np.random.default_rng(0), []
    for word in inferred.words:
        near = fit.embedding.most_similar(inferred[word], topn=10)[rng.integers(10)][0]
        for other in (near, fit.words[rng.integers(len(fit.words))]):
            low, high = inferred.similarity_interval(word, other)
            cosine = unit_vectors(settled[word]) @ unit_vectors(fit.embedding[other])
            is_covered.append(low <= cosine <= high)
    return np.reshape(is_covered, (-1, 2)).mean(axis=0)


def unseen_words(part="AB"):
    held = HeldOut(part)
    reference = bnglove.methods.word2vec(held.whole)
    spelled = bnglove.fit(held.corpus, subwords=True)
    both = bnglove.fit(held.corpus, subwords=True, prior=minilm(part))
    known, frequencies = spelled.embedding, spelled.model.counts.frequencies
    path = small.as_file(f"wikipedia-{part}-held-out", held.corpus)
    keyed = small.fasttext(path, **best_settings("fastText", "1M"))
    transform = small.a_la_carte(held.corpus, known, SENTENCE, frequencies)

    def inferred(fit, n):
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "nothing is known")
            return fit.infer_vectors(held.words, held.text(n) or None)

    def means(n):
        return small.context_means(held.text(n), held.words, known, SENTENCE, frequencies)

    methods = {
        "**`infer_vectors`**": (known, lambda n: inferred(spelled, n).vectors),
        "**The same, with `prior=`**": (both.embedding, lambda n: inferred(both, n).vectors),
        "fastText": (bnglove.Embedding.from_gensim(keyed), lambda n: keyed[held.words]),
        "The mean of the contexts": (known, lambda n: means(n) if n else None),
        "À la carte": (known, lambda n: means(n) @ transform if n else None),
    }

    def cell(space, vectors):
        if vectors is None:
            return ""
        return f"{np.median(ranks_in(reference, space, held.words, vectors)):,.0f}"

    header = [f"{n} sentences" for n in N_SENTENCES]
    print_table(
        f"The median rank of a held-out word's full-data vector, among {len(known):,} words",
        ["Method", *header],
        (
            (name, *(cell(space, of(n)) for n in N_SENTENCES))
            for name, (space, of) in methods.items()
        ),
    )

    def coverage_row(name, fit):
        found = (interval_coverage(fit, inferred(fit, n), held.whole) for n in N_SENTENCES)
        return name, *(f"{near:.0%}, {far:.0%}" for near, far in found)

    print_table(
        "How often a 90% interval holds the cosine that all of the word's uses give: with one of "
        "its nearest words, and with a random word",
        ["Fit", *header],
        [coverage_row("`subwords=True`", spelled), coverage_row("Both priors", both)],
    )


def with_priors(part="AB"):
    corpus, large = corpus_of(part, "1M"), corpus_of(part, "16M")
    in_first = np.random.default_rng(1).permutation(len(corpus)) % 2 == 0
    tenfold = large.subset(slice(len(corpus), None))
    tenfold = tenfold.subset(np.cumsum(list(map(len, tenfold))) <= 5_000_000)

    def row(name, options):
        halves = corpus.subset(in_first), corpus.subset(~in_first)
        fits = [bnglove.fit(half, seed=n, **options) for n, half in enumerate(halves)]
        cells, rng = [], np.random.default_rng(0)
        for pair in (fits, [fits[0], bnglove.fit(tenfold, **options)]):
            cells += [pair_coverage(pair, shared_words(pair), rng), neighbour_coverage(pair)[0]]
        return name, *(f"{each:.0%}" for each in cells)

    cases = {"None": {}, "`subwords=True`": {"subwords": True}, "`prior=`": {"prior": minilm(part)}}
    print_table(
        "How often 90% intervals reconcile the cosines of `fit(corpus)` on 500,000 tokens with "
        "those of other text",
        [
            *("Prior", "As much text: random pairs", "Neighbours"),
            *("Ten times as much: random pairs", "Neighbours"),
        ],
        (row(*case) for case in cases.items()),
    )
