"""The modules and classes that vectorizers pickled by 0.1.0 and 0.2.0 name, and where each is now.

When one of these classes moves, change its place here. Those pickles also call the methods
`Embedding._around`, `TopicEmbedding._of` and `Model._on_kernel`, and the constructors of
`PairKernel` and of the named tuples. They fill in the attributes of the other classes directly.
"""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_GONE = None  # such an object is read as `Remains`
_WORDS: dict[str, str | None] = {"WordIndex": "_utils.words", "_FixedList": "_utils.words"}

# Each old module, with the present module of each of its names. "" is bnglove itself.
PLACES: dict[str, dict[str, str | None]] = {
    # Only in 0.1.0
    "inference": {},
    "inference.monitor": {"Round": ""},
    "inference.result": {"Fit": _GONE},
    "support": {},
    "support.words": _WORDS,
    # In 0.2.0
    "_utils.messages": {"Message": "_utils.messages", "Option": "_utils.messages"},
    "_utils.words": _WORDS,
    "corpus.documents": {"Corpus": ""},
    "corpus.joining": {"PhraseJoiner": "corpus.phrases"},
    "corpus.token_ids": {"TokenStream": "corpus.token_ids"},
    "corpus.tokenizer": {"Tokenizer": ""},
    "counting.counts": {"Counts": "", "Contrast": _GONE, "BootstrapRows": _GONE},
    "embedding.alignment": {"Alignment": "embedding.alignment"},
    "embedding.in_context": {"TopicEmbedding": "", "Topics": "embedding.in_context"},
    "embedding.vectors": {"Embedding": ""},
    "methods.glove": {"glove": "methods"},
    "methods.line": {"line": "methods"},
    "methods.lsa": {"lsa": "methods"},
    "methods.pmi": {"ppmi_svd": "methods"},
    "methods.poincare": {"poincare": "methods"},
    "methods.rand_walk": {"rand_walk": "methods"},
    "methods.swivel": {"swivel": "methods"},
    "methods.topic_vectors": {"topic_vectors": "methods"},
    "methods.word2vec": {"word2vec": "methods"},
    "model.density": {"Model": ""},
    "model.hyperparameters": {"Hyperparameters": ""},
    "model.pairs": {"PairKernel": "model.pairs"},
    "posterior.document_noise": {"DocumentNoise": "migrations.pickles"},
    "posterior.fit": {"Fit": ""},
    "posterior.new_words": {"Extrapolation": _GONE},
    "posterior.unseen": {"Errors": _GONE},
    "posterior.with_priors": {"FittedPriors": "priors.enrichment"},
    "priors.enrichment": {"Enrichment": "priors.enrichment"},
    "priors.predictor": {"Priors": "priors.predictor", "UnseenPredictor": _GONE},
    "priors.pretrained": {"Pretrained": "priors.pretrained"},
    "priors.spelling": {"NgramIndex": _GONE},
    "sklearn.features": {"Features": _GONE},
    "sklearn.text": {"TrainingText": "sklearn.training"},
    "sklearn.vectorizer": {"DocumentVectorizer": "sklearn"},
    "vi.monitor": {"Round": ""},
}


class Remains:
    """The attributes of an object whose class is gone, or the `items` of a named tuple."""

    items: tuple[Any, ...]

    def __new__(cls, *items: Any) -> "Remains":
        """Keep what a named tuple was made from."""
        remains = super().__new__(cls)
        remains.items = items
        return remains


class _OldModules:
    """Comes last among Python's finders, so it is asked only for modules that no longer exist."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if not name.startswith("bnglove.") or name.removeprefix("bnglove.") not in PLACES:
            return None
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _completed(ModuleType(spec.name))

    def exec_module(self, module: ModuleType) -> None:
        """Run nothing, since it has no code."""


def answer_to_old_names() -> None:
    """Let `pickle` find them. It must come after the modules that still exist are imported."""
    sys.meta_path.append(_OldModules())
    for name in (f"bnglove.{old}" for old in PLACES):
        parent, _, last = name.rpartition(".")
        if name in sys.modules:
            _completed(sys.modules[name])
        elif hasattr(sys.modules.get(parent), last):  # a function, which an import would replace
            sys.modules[name] = _completed(ModuleType(name))


def _completed(module: ModuleType) -> ModuleType:
    """Give a module the names that it once had."""
    for name, place in PLACES[module.__name__.removeprefix("bnglove.")].items():
        if place is _GONE:
            vars(module).setdefault(name, Remains)
        elif name not in vars(module):
            present = importlib.import_module(f"bnglove.{place}".rstrip("."))
            vars(module)[name] = getattr(present, name)
    return module
