"""word2vec (Mikolov et al. 2013)."""

from collections.abc import Iterable
from typing import Any, Literal

from bnglove._utils.checks import check_choice, check_integer
from bnglove._utils.messages import keyword
from bnglove._utils.native import native
from bnglove.embedding import Embedding
from bnglove.methods.gensim_options import explaining_gensims_options
from bnglove.methods.run import MOST_NOISE, NOISE_POWER, Training, variant_of
from bnglove.methods.windows import Windows, train_windows

WIDEST_WINDOW = 1000


@explaining_gensims_options
def word2vec(
    corpus: Iterable[Iterable[str]],
    *,
    dims: int = 100,
    architecture: Literal["skipgram", "cbow"] = "skipgram",
    loss: Literal["negative", "hierarchical"] = "negative",
    negative: int | None = None,
    window: int = 5,
    subsample: float | None = 1e-3,
    epochs: int = 5,
    learning_rate: float = 0.025,
    min_count: int = 5,
    min_docfreq: int = 1,
    max_words: int | None = None,
    vocabulary: Iterable[str] | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
) -> Embedding:
    """Train vectors to predict the words near them. The defaults are gensim's, but for skip-gram.

    A seed repeats the result on one thread. On several, steps are lock-free, and runs differ.

    Parameters
    ----------
    corpus : Corpus or iterable of iterable of str
        It is read once, whatever the epochs.
    dims : int
    architecture : {"skipgram", "cbow"}
        Predict a word from each of its neighbours, or from their mean.
    loss : {"negative", "hierarchical"}
        Tell the word from noise words, or find it in a Huffman tree.
    negative : int, optional
        The noise words for each token, by default 5. They are drawn by frequency to the power 3/4.
    window : int
        Each token's reach is drawn from 1 to this.
    subsample : float or None
        As in `bnglove.count`, but anew in each epoch.
    epochs : int
    learning_rate : float
        At the start. It falls in a straight line to nearly zero.
    min_count, min_docfreq, max_words, vocabulary
        As in `bnglove.count`.
    seed, threads, progress
        As in `bnglove.fit`.

    Returns
    -------
    Embedding

    Raises
    ------
    DivergenceError
    """
    from bnglove.methods.text import open_text  # it loads numba

    check_choice("architecture", architecture, ("skipgram", "cbow"))
    if check_choice("loss", loss, ("negative", "hierarchical")) == "negative":
        negative = check_integer("negative", 5 if negative is None else negative, most=MOST_NOISE)
    elif negative is not None:
        raise ValueError(
            keyword("loss", "hierarchical")
            + " draws no noise words, so "
            + keyword("negative")
            + " cannot apply"
        )
    window = check_integer("window", window, most=WIDEST_WINDOW)
    options = {"architecture": architecture, "loss": loss, "negative": negative}
    common = "word2vec", dims, seed, threads, progress
    run = Training(*common, epochs=epochs, learning_rate=learning_rate, **options)

    choice = {"min_count": min_count, "min_docfreq": min_docfreq, "max_words": max_words}
    with open_text(
        corpus, run, **choice, vocabulary=vocabulary, window=window, subsample=subsample
    ) as text:
        frequencies = text.plan.frequencies
        windows = Windows(
            n_ids=text.n_ids,
            select=lambda start, end, epoch: (text.tokens(start, end, epoch), None),
            n_words=len(frequencies),
            n_extras=0,
            loss=(
                native.HierarchicalSoftmax(frequencies)
                if negative is None
                else native.NegativeSampling(frequencies**NOISE_POWER, negative)
            ),
            n_targets=len(frequencies).bit_length() if negative is None else 1 + negative,
            window=window,
            from_mean=architecture == "cbow",
        )
        return text.embedding(train_windows(windows, run), run)


@variant_of(word2vec, "architecture")
def cbow(corpus: Iterable[Iterable[str]], **options: Any) -> Embedding:
    """Run `word2vec` with ``architecture="cbow"``: predict a word from its neighbours' mean.

    Parameters
    ----------
    corpus, dims, loss, negative, window, subsample, epochs, learning_rate
        As in `word2vec`.
    min_count, min_docfreq, max_words, vocabulary, seed, threads, progress
        As in `word2vec`.

    Returns
    -------
    Embedding
    """
    return word2vec(corpus, architecture="cbow", **options)
