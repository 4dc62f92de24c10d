"""What to write in the place of each option of gensim's ``Word2Vec``."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

_Options = ParamSpec("_Options")
_Result = TypeVar("_Result")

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


def explaining_gensims_options(train: Callable[_Options, _Result]) -> Callable[_Options, _Result]:
    """Make a function name all the options that it was given under gensim's names."""

    @functools.wraps(train)
    def checked(*arguments: _Options.args, **options: _Options.kwargs) -> _Result:
        if advice := [f"For {name}=, {INSTEAD[name]}." for name in options if name in INSTEAD]:
            raise TypeError(f"{train.__name__} does not take gensim's names. " + " ".join(advice))
        return train(*arguments, **options)

    return checked
