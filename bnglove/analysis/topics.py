"""Clusters of documents, within which a difference is tested again."""

import warnings
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.cluster.vq import kmeans2

from bnglove._utils.arrays import Ints
from bnglove.analysis.design import Design
from bnglove.analysis.embedding_regression import Study
from bnglove.embedding.geometry import unit_vectors

_MOST_TOPICS = 12  # more would leave a rare word no degrees of freedom
_DOCUMENTS_A_TOPIC = 20
_LEAST_LEFT = 1 / 3  # of the contrasts' variance. With less, too little evidence would remain


def within_topics(study: Study, seed: int) -> Study | None:
    """Add each document's topic as a covariate, unless the topics are nearly the groups or eras."""
    covariates = study.design.covariates.with_categories(_topics(study, seed))
    design = replace(study.design, covariates=covariates)
    is_left = _variance_left(design) >= _LEAST_LEFT * _variance_left(study.design)
    return replace(study, design=design) if is_left else None


def _variance_left(design: Design) -> float:
    """Return the sum of squares that the covariates leave of the contrasts."""
    from bnglove.analysis import regression_kernels as kernels  # it loads numba

    columns, values, width = design.covariates
    contrasts = np.array(design.coding[design.cells], np.float32, order="C")
    arrays = np.arange(len(contrasts)), np.ones(len(contrasts)), columns, values
    kernels.residualise(contrasts, *arrays, kernels.inverse_gram(*arrays, width))
    return float(np.square(contrasts).sum(dtype=float))


def _topics(study: Study, seed: int) -> Ints:
    """Cluster the directions of the documents' bags of words by k-means."""
    from bnglove.analysis.context_kernels import BAG_DIMS  # it loads numba

    text, unknown = study.text, len(study.table) - 1
    words = np.minimum(text.ids[1:].view(np.uint32), unknown)  # which takes in the documents' ends
    cells = np.ones(len(words), np.float32), words, np.r_[0, text.ends]
    counts = sparse.csr_array(cells, shape=(len(text.ends), unknown + 1))
    directions = unit_vectors(counts @ study.table[:, :BAG_DIMS])

    n_topics = int(np.clip(len(directions) // _DOCUMENTS_A_TOPIC, 2, _MOST_TOPICS))
    starts = np.random.default_rng(seed).choice(directions, n_topics, replace=False)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "One of the clusters is empty")
        return kmeans2(directions, starts, iter=20, minit="matrix")[1].astype(np.int64)
