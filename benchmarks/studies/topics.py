"""Topic-combined vectors against TWE and skip-gram: words in context, and documents."""

import dataclasses
import lzma

from scipy.stats import spearmanr

import bnglove
from benchmarks import judging
from benchmarks.data import english_tokens, newsgroups_file, wikipedia_file
from benchmarks.measure import print_table
from bnglove import TopicEmbedding, methods


def _as_twe(embedding):
    """The two combinations train alike, so one run serves for both."""
    return TopicEmbedding._of(embedding, dataclasses.replace(embedding._topics, combination="twe"))


def _scws(embedding, top=None):
    """Spearman's correlation over the pairs of known words, and their number."""
    cosines, judgements = [], []
    text = lzma.decompress(judging.evaluation_file("scws_ratings.txt.xz").read_bytes()).decode()
    for line in text.splitlines():
        _, a, _, b, _, *contexts, mean = line.lower().split("\t")[:8]
        if a in embedding and b in embedding:
            first, second = (
                english_tokens(each.replace("<b>", "").replace("</b>", "")) for each in contexts
            )
            in_context = top and embedding.similarity_in_context(
                a, first, b, second, top_topics=top
            )
            cosines.append(in_context if top else embedding.similarity(a, b))
            judgements.append(float(mean))
    return f"{spearmanr(cosines, judgements).statistic:.3f} ({len(cosines):,})"


def _bag_of_words_accuracy(corpus):
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.svm import LinearSVC

    return judging.accuracy_on(TfidfVectorizer(analyzer=list).fit_transform(corpus), LinearSVC())


def in_context():
    corpora = [
        bnglove.read_corpus(path, tokenizer="whitespace")
        for path in (wikipedia_file(), newsgroups_file())
    ]

    def row(name, wikipedia, newsgroups, *tops):
        accuracy = judging.newsgroups_accuracy(newsgroups)
        return name, *(_scws(wikipedia, top) for top in tops), f"{accuracy:.3f}"

    def rows():
        yield "TF-IDF of the words", "", "", f"{_bag_of_words_accuracy(corpora[1]):.3f}"
        plain = [methods.word2vec(corpus, loss="hierarchical") for corpus in corpora]
        yield row("Skip-gram, hierarchical", *plain, None, None)
        combined = list(map(methods.topic_vectors, corpora))
        yield row("TCV", *combined, 1, 2)
        yield row("TWE", *map(_as_twe, combined), 1, 2)

    header = ["Method", "SCWS (pairs), one topic", "Two topics", "20 Newsgroups, accuracy"]
    print_table(
        "Trained on Wikipedia AA for SCWS, and on 20 Newsgroups for its SVM", header, rows()
    )
