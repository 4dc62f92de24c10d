"""word2vec (Mikolov et al. 2013): runs of tokens go to lock-free threads, at a falling rate."""

import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal, NamedTuple, ParamSpec, TypeVar

from bnglove._utils.arrays import Floats, Ints, padded, padded_zeros
from bnglove._utils.checks import check_choice, check_integer
from bnglove._utils.messages import keyword, option
from bnglove._utils.native import native, simd_variant
from bnglove.embedding import Embedding
from bnglove.methods.run import MOST_NOISE, NOISE_POWER, Training, fill_at_random, variant_of

_Options = ParamSpec("_Options")
_Result = TypeVar("_Result")

# What to write in the place of each option of gensim's Word2Vec.
INSTEAD = {
    "sentences": "give them as the first argument, with no name",
    "corpus_file": "give bnglove.read_corpus(path) as the first argument",
    "vector_size": "write dims=",
    "alpha": "write learning_rate=",
    "sample": "write subsample=, with None for 0",
    "workers": "write threads=",
    "max_final_vocab": "write max_words=",
    "trim_rule": "list the words to keep in vocabulary=",
    "sg": 'skip-gram is the default, and architecture="cbow" stands for sg=0',
    "hs": 'loss="hierarchical" stands for hs=1',
    "min_alpha": "remove it; the learning rate always falls to nearly zero",
    **dict.fromkeys(("callbacks", "compute_loss"), "remove it; progress=True shows a bar"),
    **dict.fromkeys(
        ("ns_exponent", "cbow_mean", "shrink_windows", "sorted_vocab"),
        "remove it; gensim's default is always used",
    ),
    **dict.fromkeys(
        ("max_vocab_size", "batch_words", "hashfxn", "null_word", "comment"),
        "remove it; none is needed",
    ),
}

_PRODUCTS_A_TASK = 2**28  # of two numbers
_IDS_A_TASK = 2**7, 2**16  # the fewest and the most

WIDEST_WINDOW = 1000


def explaining_gensims_options(train: Callable[_Options, _Result]) -> Callable[_Options, _Result]:
    """Make a function name all the options that it was given under gensim's names."""

    @functools.wraps(train)
    def checked(*arguments: _Options.args, **options: _Options.kwargs) -> _Result:
        if advice := [f"For {name}=, {INSTEAD[name]}." for name in options if name in INSTEAD]:
            raise TypeError(f"{train.__name__} does not take gensim's names. " + " ".join(advice))
        return train(*arguments, **options)

    return checked


class Windows(NamedTuple):
    """What is predicted from what. csrc/windows.h defines the pass."""

    n_ids: int
    select: Callable[[int, int, int], tuple[Ints, Ints | None]]  # (start, end, epoch) to rows
    n_words: int
    n_extras: int
    loss: native.Loss
    n_targets: int  # about how many a word has
    window: int
    from_mean: bool


def train_windows(windows: Windows, run: Training) -> Floats:
    """Return the input vectors of the words, and then of the extras."""
    run.check_memory(windows.n_words + windows.n_extras, 20)
    inputs = padded_zeros(windows.n_words + windows.n_extras, run.dims, "float32")
    outputs = padded_zeros(windows.n_words, run.dims, "float32")
    fill_at_random(inputs[:, : run.dims], 1 / run.dims, run.rng)

    n_ids, simd = windows.n_ids, simd_variant()
    affordable = _PRODUCTS_A_TASK // (padded(run.dims) * windows.window * windows.n_targets)
    step = max(_IDS_A_TASK[0], min(affordable, _IDS_A_TASK[1]))
    starts = range(0, n_ids, step)

    def tasks_of(epoch: int) -> Iterator[list[tuple[int, int, int]]]:
        seeds = run.rng.integers(2**63, size=len(starts)).tolist()
        yield [(epoch, start, seed) for start, seed in zip(starts, seeds, strict=True)]

    def work(task: tuple[int, int, int]) -> float:
        epoch, start, seed = task
        end = min(start + step, n_ids)
        tokens, extras = windows.select(start, end, epoch)
        first, last = (run.falling_rate((epoch + at / n_ids) / run.epochs) for at in (start, end))
        how = windows.window, windows.from_mean, (first, last), seed, simd
        return native.train_windows(inputs, outputs, run.dims, windows.loss, tokens, extras, *how)

    errors = run.train(tasks_of, len(starts), work, [inputs, outputs])
    if not any(errors):
        raise ValueError(
            "no word was predicted from another, so there is nothing to fit; give more "
            "text, or use a lower " + option("min_count") + " or no subsample"
        )
    return inputs[:, : run.dims]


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

    All the words of a window share one set of noise words, so a step is three matrix products.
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
    from bnglove.methods.token_runs import open_text  # it loads numba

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
