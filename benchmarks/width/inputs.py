"""The generated inputs of the cases, at a scale. Each is made when a case first names it."""

import importlib
import operator
from functools import cached_property

import numpy as np

import bnglove

# At scale 1. The text's vocabulary grows as the root of its length, by Heaps's law.
N_DOCUMENTS, DOCUMENT_LENGTH, N_TYPES = 600, 60, 800
N_VECTORS, N_NODES, N_ROWS, N_SENTENCES = 5_000, 500, 20_000, 300
N_TOPICS, DIMS = 12, 100

_SYLLABLES = [consonant + vowel for consonant in "bdfghklmnprstvz" for vowel in "aeiou"]
_PHRASEBOOK = {
    "chinese": "我们 政府 经济 发展 学生 今天 问题 研究 认为 中国 的 了 在 和 一个 重要 市场 ，",
    "japanese": "私は 政府が 経済の 発展を 学生に 今日も 問題と 研究して 考えた 大きな 東京で 、",
    "korean": "우리는_ 정부가_ 경제의_ 발전을_ 학생에게_ 오늘도_ 문제와_ 연구하고_ 생각했다_ 큰_",
}
_RARE_LETTERS = {"chinese": 0x4E00, "japanese": 0x4E00, "korean": 0xAC00}

# What a case's expression may name besides the attributes of `Inputs`.
IMPORTED = {
    **{name: f"bnglove:{name}" for name in bnglove.__all__},
    **{name: f"{name}:" for name in ("bnglove", "pandas", "networkx", "pickle")},
    "np": "numpy:",
    "methods": "bnglove.methods:",
    "report": "bnglove.report:",
    "DocumentVectorizer": "bnglove.sklearn:DocumentVectorizer",
    "gensim": "gensim.models:",
    "KeyedVectors": "gensim.models:KeyedVectors",
    "PoincareModel": "gensim.models.poincare:PoincareModel",
    "CountVectorizer": "sklearn.feature_extraction.text:CountVectorizer",
    "TfidfVectorizer": "sklearn.feature_extraction.text:TfidfVectorizer",
    "TruncatedSVD": "sklearn.decomposition:TruncatedSVD",
    "make_pipeline": "sklearn.pipeline:make_pipeline",
    "orthogonal_procrustes": "scipy.linalg:orthogonal_procrustes",
    "TSNE": "openTSNE:TSNE",
}


def spelled(number):
    """A made-up word, which is longer the larger its number."""
    more, last = divmod(number, len(_SYLLABLES))
    return (spelled(more - 1) if more else "") + _SYLLABLES[last]


def _as_tokens(pieces):
    """Do for a peer's segmenter the least that ours does: lower the case, and drop punctuation."""
    return [piece.lower() for piece in pieces if piece.isalnum()]


class Inputs:
    def __init__(self, scale, folder):
        self.scale, self.folder = scale, folder
        self.out = str(folder / "out")
        self.a, self.b, self.c = map(spelled, (30, 31, 32))
        self.few = list(map(spelled, range(40, 60)))
        self.others = list(map(spelled, range(60, 80)))

    def __getattr__(self, name):
        if name not in IMPORTED:
            return object.__getattribute__(self, name)
        module, _, member = IMPORTED[name].partition(":")
        module = importlib.import_module(module)
        return operator.attrgetter(member)(module) if member else module

    def has(self, name):
        return name in IMPORTED or name in dir(self)

    @staticmethod
    def fresh(result):
        """A copy of `result` that has forgotten its cached properties."""
        copied = object.__new__(kind := type(result))
        vars(copied).update(
            (name, value)
            for name, value in vars(result).items()
            if not isinstance(getattr(kind, name, None), cached_property)
        )
        return copied

    def _saved(self, name, save, **options):
        save(path := str(self.folder / name), **options)
        return path

    def _written(self, name, lines):
        (path := self.folder / name).write_text("".join(f"{line}\n" for line in lines), "utf-8")
        return str(path)

    # Text

    @cached_property
    def metadata(self):
        rng, n_documents = np.random.default_rng(0), N_DOCUMENTS * self.scale
        speakers = rng.integers(n_documents // 10, size=n_documents)
        return {
            "speaker": [f"speaker {n}" for n in speakers],
            "party": np.array(["left", "right"])[speakers % 2],
            "year": rng.integers(1990, 2020, n_documents),
        }

    @cached_property
    def documents(self):
        """Zipf's law within topics. One party uses every tenth word in another topic."""
        rng, n_types = np.random.default_rng(1), round(N_TYPES * self.scale**0.5)
        words = np.array(list(map(spelled, range(n_types))), object)
        homes = rng.integers(N_TOPICS, size=n_types)
        documents = []
        for party in self.metadata["party"]:
            moved = (homes + (party == "left") * (np.arange(n_types) % 10 == 0)) % N_TOPICS
            rates = (1 + 30 * (moved == rng.integers(N_TOPICS))) / (5 + np.arange(n_types))
            chosen = rng.choice(n_types, 1 + rng.poisson(DOCUMENT_LENGTH), p=rates / rates.sum())
            follows = np.flatnonzero(chosen[:-1] % 50 == 49)  # these words begin phrases
            chosen[follows + 1] = chosen[follows] - 1
            documents.append(words[chosen].tolist())
        return documents

    @cached_property
    def texts(self):
        def sentences(tokens):
            parts = (" ".join(tokens[n : n + 12]) for n in range(0, len(tokens), 12))
            return " ".join(f"{part.capitalize()}." for part in parts)

        return list(map(sentences, self.documents))

    def _sentences(self, language):
        """Common words, and a rare letter or two after every tenth."""
        rng, words = np.random.default_rng(2), _PHRASEBOOK[language].split()
        letters = [chr(_RARE_LETTERS[language] + n) for n in range(2000)]
        pieces = rng.choice(words, (N_SENTENCES * self.scale, 20)).astype(object)
        pieces[:, ::10] += rng.choice(letters, pieces[:, ::10].shape).astype(object)
        return ["".join(row).replace("_", " ") + "。" for row in pieces]

    chinese = cached_property(lambda self: self._sentences("chinese"))
    japanese = cached_property(lambda self: self._sentences("japanese"))
    korean = cached_property(lambda self: self._sentences("korean")[::10])

    @cached_property
    def mecab(self):
        import fugashi
        import ipadic

        tagger = fugashi.GenericTagger(ipadic.MECAB_ARGS)
        return lambda text: _as_tokens([word.surface for word in tagger(text)])

    @cached_property
    def jieba(self):
        cut = importlib.import_module("rjieba").cut
        return lambda text: _as_tokens(cut(text))

    @cached_property
    def kiwi(self):
        kiwi = importlib.import_module("kiwipiepy").Kiwi(num_workers=1, load_multi_dict=False)
        kiwi.tokenize(self.korean[0])  # which ends the loading of its model
        return kiwi

    analyzer = cached_property(lambda self: self.CountVectorizer().build_analyzer())
    corpus = cached_property(lambda self: bnglove.read_texts(self.texts, metadata=self.metadata))
    text_file = cached_property(lambda self: self._written("texts.txt", self.texts))
    frame = cached_property(
        lambda self: self.pandas.DataFrame(self.metadata | {"text": self.texts})
    )
    csv_file = cached_property(lambda self: self._saved("t.csv", self.frame.to_csv, index=False))
    parquet_file = cached_property(lambda self: self._saved("t.parquet", self.frame.to_parquet))
    excel_file = cached_property(lambda self: self._saved("t.xlsx", self.frame.to_excel))

    @cached_property
    def jsonl_file(self):
        return self._saved("t.jsonl", self.frame.to_json, orient="records", lines=True)

    phrases = cached_property(lambda self: bnglove.find_phrases(self.corpus))
    phraser = cached_property(lambda self: self.gensim.Phrases(self.documents).freeze())
    passages = cached_property(lambda self: self.corpus.passages(self.a, None))

    # Counts and graphs

    counts = cached_property(lambda self: bnglove.count(self.corpus))
    ordered = cached_property(lambda self: bnglove.count(self.corpus, ordered=True))
    cells = cached_property(lambda self: self.counts.to_table())
    cells_file = cached_property(lambda self: self._saved("cells.csv", self.counts.save_table))
    counts_file = cached_property(lambda self: self._saved("saved.counts", self.counts.save))
    ppmi = cached_property(lambda self: self.methods.pmi(self.counts))

    @cached_property
    def glove_files(self):
        paths = str(self.folder / "glove.bin"), str(self.folder / "glove.vocabulary")
        self.counts.save_glove_counts(*paths)
        return paths

    def _tree(self, n_nodes):
        parents = np.random.default_rng(3).integers(np.arange(1, n_nodes))
        return [(spelled(child), spelled(parent)) for child, parent in enumerate(parents, 1)]

    branches = cached_property(lambda self: self._tree(N_NODES * self.scale))
    tree = cached_property(lambda self: bnglove.read_edges(self.branches, directed=True))
    digraph = cached_property(lambda self: self.networkx.DiGraph(self.branches))
    closure = cached_property(lambda self: bnglove.transitive_closure(self.tree))

    @cached_property
    def edge_file(self):
        return self._written("edges.tsv", map("\t".join, self._tree(N_ROWS * self.scale)))

    edges = cached_property(lambda self: bnglove.read_edges(self.edge_file))

    # Vectors

    def _clustered(self, n_words):
        rng = np.random.default_rng(4)
        vectors = rng.normal(size=(100, DIMS))[rng.integers(100, size=n_words)]
        vectors += rng.normal(size=vectors.shape)
        return bnglove.Embedding(vectors.astype(np.float32), map(spelled, range(n_words)))

    embedding = cached_property(lambda self: self._clustered(N_VECTORS * self.scale))
    keyed = cached_property(lambda self: self.embedding.to_gensim())
    mapped = cached_property(lambda self: self._clustered(100 * self.scale))
    vectors = cached_property(lambda self: self.embedding.vectors)
    words = cached_property(lambda self: list(self.embedding.words))
    vector = cached_property(lambda self: self.vectors[5] + self.vectors[6])
    embedding_file = cached_property(lambda self: self._saved("saved.vectors", self.embedding.save))
    keyed_file = cached_property(lambda self: self._saved("saved.kv", self.keyed.save))
    vec_file = cached_property(
        lambda self: self._saved("vectors.txt", self.embedding.save_word2vec_format)
    )
    bin_file = cached_property(
        lambda self: self._saved("vectors.bin", self.embedding.save_word2vec_format, binary=True)
    )

    @cached_property
    def ball(self):
        points = np.random.default_rng(5).uniform(-0.3, 0.3, (N_VECTORS * self.scale, 10))
        return bnglove.Embedding(points, self.words, geometry="poincare")

    keyed_ball = cached_property(lambda self: self.ball.to_gensim())
    nodes = cached_property(lambda self: self.methods.poincare(self.tree, epochs=2))

    def _random_words(self, shape):
        return np.random.default_rng(6).choice(np.array(self.words[:500], object), shape)

    @cached_property
    def pairs_file(self):
        rows = enumerate(self._random_words((1000, 2)))
        return self._written("pairs.tsv", (f"{a}\t{b}\t{n % 10}" for n, (a, b) in rows))

    @cached_property
    def analogies_file(self):
        return self._written(
            "analogies.txt", [": all", *map(" ".join, self._random_words((200, 4)))]
        )

    # Fits and what comes from them

    fit = cached_property(lambda self: bnglove.fit(self.corpus))
    fit_file = cached_property(lambda self: self._saved("saved.fit", self.fit.save))
    with_prior = cached_property(lambda self: bnglove.fit(self.corpus, prior=self.embedding))
    unseen = cached_property(lambda self: [f"{word}x" for word in self.few])
    inferred = cached_property(lambda self: self.fit.infer_vectors(self.unseen))
    axis = cached_property(lambda self: self.fit.axis(self.few, self.others))
    scores = cached_property(lambda self: self.axis.score_words())
    estimate = cached_property(lambda self: self.fit.interval(np.sum, self.few))
    score = cached_property(lambda self: self.embedding.evaluate_word_pairs(self.pairs_file))
    topics = cached_property(
        lambda self: self.methods.topic_vectors(self.corpus, topics=10, lda_iterations=5, epochs=1)
    )

    @cached_property
    def with_new_words(self):
        """Counts in which the later uses of a few words have other spellings."""
        renamed, half = dict(zip(self.few, self.unseen, strict=True)), len(self.documents) // 2
        later = [[renamed.get(each, each) for each in tokens] for tokens in self.documents[half:]]
        return bnglove.count(later)

    model = cached_property(lambda self: bnglove.Model(self.counts))
    theta = cached_property(lambda self: self.model.initial_point())
    parameters = cached_property(lambda self: self.model.constrain(self.theta))
    stan_data = cached_property(lambda self: self.model.stan_data())

    vectorizer = cached_property(lambda self: self.DocumentVectorizer().fit(self.texts))

    @cached_property
    def lsa_pipeline(self):
        steps = self.TfidfVectorizer(), self.TruncatedSVD(self.vectorizer.embedding_.vector_size)
        return self.make_pipeline(*steps).fit(self.texts)

    # Answers

    differences = cached_property(lambda self: bnglove.differences(self.corpus, "party"))
    trends = cached_property(lambda self: bnglove.trends(self.corpus, "year"))
    keyness = cached_property(lambda self: bnglove.keyness(self.corpus, "party"))
    senses = cached_property(lambda self: bnglove.senses(self.corpus, self.few, by="party"))
    explanation = cached_property(lambda self: self.differences.explain(self.a))

    @cached_property
    def associations(self):
        poles = {"positive": self.few, "negative": self.others}
        return bnglove.associations(self.corpus, **poles, by="party")
