"""What results cite: bnglove itself, and papers, which docs/references.md lists."""

from collections.abc import Mapping
from importlib.metadata import PackageNotFoundError, version
from typing import Any

PAPERS = {
    "model": (
        "Gotoubun_taiwan. "
        "ベイズ推論で単語の次元数とクラスタ数を自動推定するGloVe拡張モデルを作ってみた. "
        "https://qiita.com/Gotoubun_taiwan/items/666523ef087ce798af48 (Qiita)"
    ),
    "glove": (
        "Pennington, Socher and Manning (2014). GloVe: Global vectors for word representation. "
        "EMNLP"
    ),
    "sticks": (
        "Sethuraman (1994). A constructive definition of Dirichlet priors. Statistica Sinica 4"
    ),
    "advi": (
        "Kucukelbir, Tran, Ranganath, Gelman and Blei (2017). Automatic differentiation "
        "variational inference. JMLR 18"
    ),
    "mixtures": (
        "Blei and Jordan (2006). Variational inference for Dirichlet process mixtures. Bayesian "
        "Analysis 1"
    ),
    "moves": (
        "Hughes and Sudderth (2013). Memoized online variational inference for Dirichlet "
        "process mixture models. NeurIPS"
    ),
    "random groups": "Wolter (2007). Introduction to Variance Estimation, second edition",
    "delta method": "Hong and Li (2018). The numerical delta method. Journal of Econometrics 206",
    "wild bootstrap": (
        "Cameron, Gelbach and Miller (2008). Bootstrap-based improvements for inference with "
        "clustered errors. Review of Economics and Statistics 90"
    ),
    "weat": (
        "Caliskan, Bryson and Narayanan (2017). Semantics derived automatically from language "
        "corpora contain human-like biases. Science 356"
    ),
    "semaxis": "An, Kwak and Ahn (2018). SemAxis. ACL",
    "cultural axes": (
        "Kozlowski, Taddy and Evans (2019). The geometry of culture. American Sociological "
        "Review 84"
    ),
    "embedding regression": (
        "Rodriguez, Spirling and Stewart (2023). Embedding regression: Models for "
        "context-specific description and inference. American Political Science Review 117"
    ),
    "unbiased distance": (
        "Green, Hobbs, Avila, Rodriguez, Spirling and Stewart (2025). Measuring distances in "
        "high dimensional spaces. Political Analysis 33"
    ),
    "three cumulants": (
        "Imhof (1961). Computing the distribution of quadratic forms in normal variables. "
        "Biometrika 48"
    ),
    "leverage": (
        "Bell and McCaffrey (2002). Bias reduction in standard errors for linear regression "
        "with multi-stage samples. Survey Methodology 28"
    ),
    "fdr": "Benjamini and Hochberg (1995). Controlling the false discovery rate. JRSS B 57",
    "cosines of time": (
        "Durbin and Knott (1972). Components of Cramér–von Mises statistics I. JRSS B 34"
    ),
    "turning point": "Hansen (2000). Sample splitting and threshold estimation. Econometrica 68",
    "design effect": (
        "Rao and Scott (1984). On chi-squared tests for multiway contingency tables with cell "
        "proportions estimated from survey data. Annals of Statistics 12"
    ),
    "log-likelihood ratio": (
        "Dunning (1993). Accurate methods for the statistics of surprise and coincidence. "
        "Computational Linguistics 19"
    ),
    "simes": (
        "Simes (1986). An improved Bonferroni procedure for multiple tests of significance. "
        "Biometrika 73"
    ),
    "stereotypes": (
        "Garg, Schiebinger, Jurafsky and Zou (2018). Word embeddings quantify 100 years of gender "
        "and ethnic stereotypes. PNAS 115"
    ),
    "ngrams": (
        "Bojanowski, Grave, Joulin and Mikolov (2017). Enriching word vectors with subword "
        "information. TACL 5"
    ),
    "spelling prior": (
        "Bhatia, Guthrie and Eisenstein (2016). Morphological priors for probabilistic neural "
        "word embeddings. EMNLP"
    ),
    "sentence transformers": "Reimers and Gurevych (2019). Sentence-BERT. EMNLP",
    "pmi": (
        "Church and Hanks (1990). Word association norms, mutual information, and lexicography. "
        "Computational Linguistics 16"
    ),
    "ppmi": (
        "Levy and Goldberg (2014). Neural word embedding as implicit matrix factorization. NeurIPS"
    ),
    "lsa": (
        "Deerwester, Dumais, Furnas, Landauer and Harshman (1990). Indexing by latent semantic "
        "analysis. JASIS 41"
    ),
    "rand_walk": (
        "Arora, Li, Liang, Ma and Risteski (2016). A latent variable model approach to "
        "PMI-based word embeddings. TACL 4"
    ),
    "swivel": (
        "Shazeer, Doherty, Evans and Waterson (2016). Swivel: Improving embeddings by noticing "
        "what's missing. arXiv:1602.02215"
    ),
    "npmi": (
        "Bouma (2009). Normalized (pointwise) mutual information in collocation extraction. GSCL"
    ),
    "word2vec": (
        "Mikolov, Sutskever, Chen, Corrado and Dean (2013). Distributed representations of "
        "words and phrases and their compositionality. NeurIPS"
    ),
    "sif": (
        "Arora, Liang and Ma (2017). A simple but tough-to-beat baseline for sentence embeddings. "
        "ICLR"
    ),
    "topics": "Liu, Liu, Chua and Sun (2015). Topical word embeddings. AAAI",
    "tcv": "Wu, Yang, Chen, Wang and Zhang. 主題聯合詞向量模型",
    "line": (
        "Tang, Qu, Wang, Zhang, Yan and Mei (2015). LINE: Large-scale information network "
        "embedding. WWW"
    ),
    "poincare": (
        "Nickel and Kiela (2017). Poincaré embeddings for learning hierarchical "
        "representations. NeurIPS"
    ),
}

SPELLING = "ngrams", "spelling prior"

_OF_METHODS = {
    "ppmi_svd": ("pmi", "ppmi"),
    "topic_vectors": ("word2vec", "topics", "tcv"),
    "pretrained": ("sentence transformers",),
    **{
        name: (name,)
        for name in ("word2vec", "glove", "swivel", "lsa", "rand_walk", "line", "poincare")
    },
}


def citations(*keys: str) -> list[str]:
    """Return each paper once, in the order of a bibliography."""
    return sorted({f"{PAPERS[key]}." for key in keys})


def papers_of_vectors(settings: Mapping[str, Any]) -> tuple[str, ...]:
    """Return the keys for the settings of an embedding."""
    if settings.get("method") == "bnglove":
        return papers_of_fit(settings.get("fit", {}), settings.get("counts", {}))
    return _OF_METHODS.get(settings.get("method", ""), ()) + _of_counts(settings.get("counts", {}))


def papers_of_fit(settings: Mapping[str, Any], counted: Mapping[str, Any]) -> tuple[str, ...]:
    """Return the keys for the settings of a fit and of its counts."""
    keys: tuple[str, ...] = ("model", "glove", "sticks", "advi")
    if settings.get("algorithm") != "advi":
        keys += ("mixtures", "moves")
    if settings.get("subwords"):
        keys += SPELLING
    if settings.get("pretrained_model"):
        keys += ("sentence transformers",)
    return keys + _of_counts(counted)


def _of_counts(settings: Mapping[str, Any]) -> tuple[str, ...]:
    return ("word2vec",) if settings.get("subsample") else ()


def name_and_version() -> str:
    """Return such as "bnglove 0.3.0"."""
    try:
        return f"bnglove {version('bnglove')}"
    except PackageNotFoundError:  # a source folder that was never installed
        return "bnglove"
