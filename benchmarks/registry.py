"""Every study that `python -m benchmarks NAME` runs. To add one, add a line."""

from typing import NamedTuple


class Study(NamedTuple):
    name: str  # `--write` puts its tables after the mark <!-- name --> in docs/, if there is one
    function: str  # module:function in this package, which prints Markdown
    needs: str  # keys of needs.NEEDS; "en" is the folder data/en of docs/data.md, and so on
    about: str
    peers: str = ""  # keys of needs.NEEDS that it does without, unless it is to be written


QUICK = Study("quick", "quick:run", "", "The default run", peers="gensim sklearn jax stan")

STUDIES = [
    # docs/benchmarks.md
    QUICK,
    Study(
        "width",
        "width.timing:table",
        "gensim sklearn extras linux",
        "Every feature, beside its peer",
    ),
    Study("optimum", "fitting:optimum", "ja", "The published analysis, and ADVI"),
    Study("skip-gram", "vocabulary:against_skip_gram", "en eval gensim linux", "Text to vectors"),
    Study("sampled", "vocabulary:against_exact", "en eval", "The sampled fit against the exact"),
    Study("quanteda", "counting:against_quanteda", "en quanteda", "Counting against quanteda"),
    Study("glove", "classic:against_rsparse", "en rsparse", "GloVe against rsparse"),
    Study("poincare", "graphs:against_gensim", "graphs gensim", "Poincaré embeddings of mammals"),
    Study("wordnet", "graphs:wordnet", "graphs", "Poincaré embeddings of all the nouns"),
    Study("billion", "billion:from_files", "linux", "A billion generated tokens, in 5 GB of files"),
    Study("dask", "scale:on_dask", "en dask linux", "A local Dask cluster against threads"),
    Study("device", "scale:device", "gpu", "A GPU against the CPU"),
    Study("recovery", "studies.simulated:recovery", "", "Planted dimensions and clusters"),
    Study("held-out", "studies.halves:held_out_dimension", "en ja", "The chosen size, held out"),
    Study("seeds", "studies.calibration:seeds", "en ja", "How well two seeds agree"),
    Study("nuts", "studies.nuts:against_nuts", "stan", "Intervals against those of NUTS"),
    # Vectors and pipelines
    Study("compare", "classic:compare", "en eval", "Every method on one corpus"),
    Study("vectorizer", "documents:comparison", "en ko", "DocumentVectorizer against TF-IDF"),
    Study("norms", "studies.calibration:norms", "en eval", "Axes against people's ratings"),
    Study("curve-1M", "small_corpora:priors", "en eval gensim minilm linux", "Priors and peers"),
    Study("small-others", "small_corpora:other_corpora", "en ja ko eval gensim minilm", "Priors"),
    Study("unseen", "studies.unseen:unseen_words", "en gensim minilm", "Vectors of unseen words"),
    # Error bars
    Study("calibration", "studies.calibration:by_word", "en de", "Intervals of cosines, on halves"),
    Study("statistics", "studies.calibration:statistics", "en eval", "Intervals of WEAT and axes"),
    Study("claims-checks", "studies.claims:checks", "en de eval", "False claims on real text"),
    Study("shuffled-text", "studies.calibration:shuffled_text", "en de", "Dimensions of noise"),
    Study("coverage", "studies.simulated:coverage", "", "Intervals on simulated counts"),
    Study("prior-intervals", "studies.unseen:with_priors", "en minilm", "Intervals with priors"),
    # Units of evidence
    Study("random-sources", "studies.units:random_sources", "en de", "Labels dealt to sources"),
    Study("few-novels", "studies.units:few_novels", "en", "Tests with few units"),
    Study("real-groups", "studies.units:real_groups", "en de", "The units found in real tables"),
    # Differences and trends
    Study("random-labels", "studies.changes:random_labels", "en ja", "False discoveries"),
    Study("frequency-alone", "studies.changes:frequency_alone", "en", "Only the rate changes"),
    Study("distances", "studies.changes:distance_intervals", "en", "Intervals of effect sizes"),
    Study("planted", "studies.changes:planted", "en", "Power for planted differences"),
    Study("planted-peers", "studies.changes:planted_peers", "en gensim", "The same, for peers"),
    Study("planted-trends", "studies.changes:planted_trends", "en", "Power for planted trends"),
    Study("semeval", "studies.changes:semeval", "change", "Ranking the changes of SemEval-2020"),
    Study("semeval-peers", "studies.changes:semeval_peers", "change gensim", "The same, for peers"),
    Study("differences", "studies.changes:speed", "de linux", "The time of each question"),
    Study("pairs-and-gaps", "studies.findings:pairs_and_gaps", "en", "Which groups differ"),
    Study("within-topics", "studies.findings:within_topics", "en", "Differences within strata"),
    Study("shrinkage", "studies.findings:shrinkage", "en", "Effect sizes in a second half"),
    # Keyness and associations
    Study("random-rates-and-leans", "studies.rates_and_leans:random_sources", "en de", "Nulls"),
    Study("unnamed-sources", "studies.rates_and_leans:unnamed_sources", "en", "Missing units"),
    Study("planted-rates", "studies.rates_and_leans:planted_rates", "en", "Power of keyness"),
    Study("planted-leans", "studies.rates_and_leans:planted_leanings", "en", "Power for leanings"),
    Study("rates-and-leans", "studies.rates_and_leans:speed", "de", "The time of both tests"),
    # Senses
    Study("senses", "studies.senses:against_k_means", "en senses", "Senses against k-means"),
    Study("senses-encoder", "studies.senses:against_an_encoder", "en senses minilm", "An encoder"),
    Study("one-sense", "studies.senses:one_sense", "en senses", "Words that have one sense"),
    Study("planted-senses", "studies.senses:planted", "en", "Senses made by joining words"),
    Study("senses-null", "studies.senses:no_difference", "en", "False differences in senses"),
    Study("scws", "studies.senses:scws", "en eval", "Similarity in context"),
    Study("senses-cost", "studies.senses:cost", "en linux", "The time and memory of senses"),
]
