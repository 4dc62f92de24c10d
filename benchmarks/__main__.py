"""Run the peers beside bnglove and print the tables: `python -m benchmarks [--write] [NAME...]`."""

import argparse
import contextlib
import io
import logging
import sys
import warnings
from functools import partial

from benchmarks import (
    billion,
    classic,
    counting,
    documents,
    fitting,
    gradient,
    graphs,
    interrupting,
    page,
    pipeline,
    scale,
    small_corpora,
    tables,
    using,
    vocabulary,
)
from benchmarks.data import MissingError
from benchmarks.studies import (
    calibration,
    changes,
    claims,
    findings,
    halves,
    nuts,
    random_walk,
    rates_and_leans,
    scalings,
    senses,
    simulated,
    topics,
    units,
    unseen,
)
from bnglove import FitWarning

TABLES = {
    "stan": gradient.against_stan,
    "vectorised-stan": gradient.against_vectorised_stan,
    "jax": gradient.against_jax,
    "gemm": gradient.against_gemm,
    "gemm-avx2": gradient.against_avx2_gemm,
    "quanteda": counting.against_quanteda,
    "python-count": counting.against_python,
    "words": counting.words,
    "word-boundaries": counting.word_boundaries,
    "tables": tables.against_arrow,
    "phrases": counting.phrases,
    "advi-seeds": fitting.advi_seeds,
    "optimum": fitting.optimum,
    "fit-time": fitting.against_stan_gradients,
    "skip-gram": vocabulary.against_skip_gram,
    "small-texts": vocabulary.small_texts,
    "other-corpora": vocabulary.on_other_corpora,
    "growth": vocabulary.growth,
    "sampled": partial(vocabulary.against_exact, 10_000, starts_from_frequent=False),
    "sampled-large": partial(vocabulary.against_exact, 24_000, starts_from_frequent=True),
    "threshold": vocabulary.threshold,
    "streaming": scale.streaming,
    "billion": billion.from_files,
    "dask": scale.on_dask,
    "device": scale.device,
    "word2vec": classic.against_gensim,
    "glove": classic.against_rsparse,
    "svd": classic.against_scikit_learn,
    "lsa": classic.lsa_at_equal_accuracy,
    "compare": classic.compare,
    "rand-walk": random_walk.recovery,
    "topics": topics.in_context,
    "wordnet": graphs.wordnet,
    "poincare": graphs.against_gensim,
    "co-authors": graphs.co_authors,
    "neighbours": using.against_gensim,
    "vectorizer": documents.comparison,
    "updates": documents.updates,
    "axes": using.axes,
    "queries": using.queries,
    "first-run": using.first_run,
    "start-up": using.start_up,
    "report": using.report,
    "demo": pipeline.demo,
    "serial": pipeline.serial_fractions,
    "ten-times": pipeline.ten_times,
    "ctrl-c": interrupting.waits,
    "leaks": pipeline.leaks,
    "recovery": simulated.recovery,
    "no-structure": simulated.no_structure,
    "coverage": simulated.coverage,
    "nuts": nuts.against_nuts,
    "held-out": halves.held_out_dimension,
    "calibration": calibration.by_word,
    "shuffled-text": calibration.shuffled_text,
    "statistics": calibration.statistics,
    "claims-checks": claims.checks,
    "norms": calibration.norms,
    "seeds": calibration.seeds,
    "scalings": scalings.scalings,
    "small-causes": small_corpora.causes,
    **{f"curve-{n}": partial(small_corpora.learning_curve, n) for n in small_corpora.SIZES},
    "small-others": small_corpora.other_corpora,
    "unseen": unseen.unseen_words,
    "prior-intervals": unseen.intervals_with_priors,
    "random-labels": changes.random_labels,
    "random-sources": units.random_sources,
    "few-novels": units.few_novels,
    "real-groups": units.real_groups,
    "units-cost": units.cost,
    "frequency-alone": changes.frequency_alone,
    "distances": changes.distance_intervals,
    "planted": changes.planted,
    "planted-peers": changes.planted_peers,
    "planted-trends": changes.planted_trends,
    "random-rates-and-leans": rates_and_leans.random_sources,
    "planted-rates": rates_and_leans.planted_rates,
    "planted-leans": rates_and_leans.planted_leanings,
    "rates-and-leans": rates_and_leans.speed,
    "semeval": changes.semeval,
    "senses": senses.against_k_means,
    "senses-encoder": senses.against_an_encoder,
    "one-sense": senses.one_sense,
    "planted-senses": senses.planted,
    "senses-null": senses.no_difference,
    "scws": senses.scws,
    "senses-cost": senses.cost,
    "semeval-peers": changes.semeval_peers,
    "pairs-and-gaps": findings.pairs_and_gaps,
    "within-topics": findings.within_topics,
    "shrinkage": findings.shrinkage,
    "differences": changes.speed,
    "many-groups": changes.many_groups,
    "differences-report": changes.report,
}


class Tee(io.StringIO):
    def write(self, text):
        print(text, end="", file=sys.__stdout__, flush=True)
        return super().write(text)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(TABLES))
    parser.add_argument(
        "--write", action="store_true", help="rewrite them in docs/, with the plots"
    )
    arguments = parser.parse_args()
    names = arguments.names or list(TABLES)
    if unknown := set(names) - set(TABLES):
        parser.error(f"no table is named {min(unknown)!r}; choose from {', '.join(TABLES)}")

    warnings.simplefilter("ignore", FitWarning)  # several tables set limits on purpose
    logging.getLogger("cmdstanpy").disabled = True
    print(page.machine())
    for name in names:
        try:
            with contextlib.redirect_stdout(Tee()) as printed:
                TABLES[name]()
        except (MissingError, FileNotFoundError, ImportError) as error:
            print(f"\nSkipped {name}: {error}")
            continue
        if arguments.write:
            page.write_table(name, printed.getvalue())
    if arguments.write:
        page.draw_plots()


if __name__ == "__main__":
    main()
