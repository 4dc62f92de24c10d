"""Run the peers beside bnglove and print the tables: `python -m benchmarks [NAME...]`."""

import argparse
import logging
import platform
import warnings
from importlib.metadata import version

from benchmarks import classic, counting, fitting, gradient, graphs, scale, using, vocabulary
from benchmarks.data import MissingError
from benchmarks.measure import THREAD_COUNTS
from benchmarks.studies import halves, nuts, random_walk, scalings, simulated, topics
from bnglove import FitWarning
from bnglove.support.native import simd_variant

TABLES = {
    "stan": gradient.against_stan,
    "vectorised-stan": gradient.against_vectorised_stan,
    "jax": gradient.against_jax,
    "gemm": gradient.against_gemm,
    "quanteda": counting.against_quanteda,
    "python-count": counting.against_python,
    "optimum": fitting.optimum,
    "fit-time": fitting.against_stan_gradients,
    "skip-gram": vocabulary.against_skip_gram,
    "other-corpora": vocabulary.on_other_corpora,
    "growth": vocabulary.growth,
    "sampled": vocabulary.against_exact,
    "threshold": vocabulary.threshold,
    "streaming": scale.streaming,
    "cluster": scale.cluster,
    "device": scale.device,
    "word2vec": classic.against_gensim,
    "glove": classic.against_rsparse,
    "svd": classic.against_scikit_learn,
    "compare": classic.compare,
    "rand-walk": random_walk.recovery,
    "topics": topics.in_context,
    "wordnet": graphs.wordnet,
    "poincare": graphs.against_gensim,
    "co-authors": graphs.co_authors,
    "neighbours": using.against_gensim,
    "start-up": using.start_up,
    "report": using.report,
    "recovery": simulated.recovery,
    "no-structure": simulated.no_structure,
    "coverage": simulated.coverage,
    "nuts": nuts.against_nuts,
    "held-out": halves.held_out_dimension,
    "dispersion": halves.dispersion,
    "scalings": scalings.scalings,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(TABLES))
    names = parser.parse_args().names or list(TABLES)
    if unknown := set(names) - set(TABLES):
        parser.error(f"no table is named {min(unknown)!r}; choose from {', '.join(TABLES)}")

    warnings.simplefilter("ignore", FitWarning)  # several tables set limits on purpose
    logging.getLogger("cmdstanpy").disabled = True
    packages = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy", "numba"))
    print(f"{platform.machine()}, {simd_variant()}, {max(THREAD_COUNTS)} cores", end="; ")
    print(f"Python {platform.python_version()}, {packages}")

    for name in names:
        try:
            TABLES[name]()
        except (MissingError, ImportError) as error:
            print(f"\nSkipped {name}: {error}")


if __name__ == "__main__":
    main()
