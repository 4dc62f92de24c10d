"""How well each scaling agrees with people's judgements of similarity."""

from scipy.stats import spearmanr

import bnglove
from benchmarks.data import data_folder, wikipedia_file
from benchmarks.measure import print_table
from bnglove.inference.posterior import SCALINGS

# The file, its header lines, and the column of the score.
JUDGEMENTS = {
    "WordSim-353": ("wordsim353_combined.tab", 1, 2),
    "MEN": ("MEN_dataset_natural_form_full", 0, 2),
    "SimLex-999": ("SimLex-999.txt", 1, 3),
}


def _score(embedding, name, n_header_lines, column):
    lines = (data_folder() / "data" / "eval" / name).read_text().lower().splitlines()
    rows = [line.split() for line in lines[n_header_lines:]]
    known = [row for row in rows if row[0] in embedding and row[1] in embedding]
    ours = [embedding.similarity(*row[:2]) for row in known]
    return f"{spearmanr(ours, [float(row[column]) for row in known]).statistic:.3f} ({len(known)})"


def scalings():
    fit = bnglove.fit(bnglove.count(bnglove.read_corpus(wikipedia_file()), max_words=6000))

    def row(scaling):
        embedding = fit.to_embedding(scaling)
        return scaling, *(_score(embedding, *source) for source in JUDGEMENTS.values())

    print_table(
        f"Spearman's correlation (and pairs) on Wikipedia AA, 6,000 words: {fit.n_dims} "
        f"dimensions and {fit.n_clusters} clusters in {fit.trace[-1].seconds:.0f} s",
        ["Scaling", *JUDGEMENTS],
        map(row, SCALINGS),
    )
