"""Runs one or several methods on the inputs of a command, reading and counting once."""

import time
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import bnglove
from bnglove import Corpus, Counts, Embedding, Fit
from bnglove.cli.graphs import is_graph
from bnglove.cli.inputs import gather_counts, is_counted, prepare_text, warn_of_absent
from bnglove.cli.methods import OPTION_NAMES
from bnglove.cli.options import as_flag
from bnglove.cli.priors import PRETRAINED, prior_source
from bnglove.cli.texts import TEXT_OPTIONS, taken
from bnglove.fitting.options import check_options
from bnglove.fitting.suited_counting import suited_counts
from bnglove.methods.registry import BAYESIAN, METHODS

FITTING = (
    *("max_dims", "max_clusters", "algorithm", "likelihood", "max_iter", "tol", "dtype"),
    *("keep_copies", "checkpoint", "device", "device_memory", "subwords", *PRETRAINED),
)


class Trainer:
    """`typed` is what the user gave. Each option goes to the methods that have it."""

    def __init__(
        self,
        inputs: Sequence[str],
        names: Sequence[str],
        typed: dict[str, Any],
        seed: int,
        client: Any = None,
        saved: dict[str, Counts] | None = None,
        **work: Any,
    ) -> None:
        self._inputs, self._seed, self._client, self._work = inputs, seed, client, work
        self._typed, self._saved = typed, saved
        self._counting = {k: v for k, v in typed.items() if k not in (*FITTING, *OPTION_NAMES)}
        self._from_text = [name for name in names if METHODS[name].needs_text]
        self.seconds: dict[str, float] = {}

        if self._from_text and is_counted(inputs, typed):
            raise ValueError(f"{self._from_text[0]} needs text, and {inputs[0]} holds counts")
        for option in typed:
            if not any(self._applies(option, name) for name in names):
                raise ValueError(f"{as_flag(option)} does not apply to {' or '.join(names)}")
        for name in names:
            if name == BAYESIAN:
                options = self._options_of(name)
                options.pop("keep_copies", None)
                self._prior_for = prior_source(taken(options, PRETRAINED), work.get("progress"))
                check_options(**options, client=client)
            else:
                self._check(name)

    def hold_out(self, fraction: float) -> Counts:
        """Return some edges of the graph, and train on the others from now on."""
        self.counts, held_out = bnglove.split_edges(self.counts, fraction, seed=self._seed)
        return held_out

    def train(self, name: str, **more: Any) -> Fit | Embedding:
        """Run a method, and record its seconds without those of reading and counting."""
        options = self._options_of(name) | self._work | more
        source: Corpus | Counts
        if name in self._from_text:
            source, counting = self._text
            options |= {key: counting[key] for key in counting if METHODS[name].takes(key)}
        else:
            is_symmetric = not METHODS[name].takes_direction
            source = (
                self.counts.unordered() if is_symmetric and is_graph(self.counts) else self.counts
            )
        if name == BAYESIAN:
            taken(options, PRETRAINED)
            options |= {"client": self._client, "prior": self._prior_for(self.counts.words)}

        start = time.perf_counter()
        result = METHODS[name].train(source, seed=self._seed, **options)
        self.seconds[name] = time.perf_counter() - start
        if "vocabulary" in self._typed and "counting" not in self.seconds:
            warn_of_absent(result.words, result.vectors.any(axis=1))
        return result

    def _check(self, name: str) -> None:
        options = self._options_of(name)
        if METHODS[name].takes("window") and "window" in self._typed:
            options["window"] = self._typed["window"]
            if options["window"] == "document":
                raise ValueError(f"{name} needs a window in tokens; leave it or the method out")
        METHODS[name].check(options)

    def _applies(self, option: str, name: str) -> bool:
        if option == "independent":
            return name == BAYESIAN
        if name in self._from_text:
            is_own = option in self._options_of(name) or option in self._counting
            return option in TEXT_OPTIONS or (is_own and METHODS[name].takes(option))
        return option in self._counting or option in self._options_of(name)

    def _options_of(self, name: str) -> dict[str, Any]:
        own = FITTING if name == BAYESIAN else filter(METHODS[name].takes, OPTION_NAMES)
        given = {option: self._typed[option] for option in own if option in self._typed}
        if "loss" in given and given["loss"] not in METHODS[name].choices("loss"):
            del given["loss"]
        return given

    @cached_property
    def _text(self) -> tuple[Corpus, dict[str, Any]]:
        start = time.perf_counter()
        reader, counting = prepare_text(self._counting, self._seed)
        corpus = reader.read(self._inputs, **self._work)
        self.seconds["reading"] = time.perf_counter() - start
        return corpus, counting

    @cached_property
    def counts(self) -> Counts:
        """The counts of the inputs, made on first use."""
        text = self._text if self._from_text else None
        start = time.perf_counter()
        if text is None:
            given = self._inputs, self._counting, self._seed, self._client, self._saved
            counts = gather_counts(suited_counts, *given, **self._work)
        else:
            counts = suited_counts(text[0], **text[1], seed=self._seed, **self._work)
            warn_of_absent(counts.words, counts.frequencies)
        self.seconds["counting"] = time.perf_counter() - start
        return counts
