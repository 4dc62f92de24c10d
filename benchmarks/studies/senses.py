"""`senses` beside k-means and an encoder, and where the truth is one sense or a planted one."""

import lzma
from functools import partial

import numpy as np
from scipy.stats import spearmanr

import bnglove
from benchmarks import judging
from benchmarks.data import english_tokens
from benchmarks.measure import cpu_timed, in_new_process, peak_megabytes, print_table
from benchmarks.studies import planting
from benchmarks.studies.sense_sets import (
    LABELLED,
    labelled,
    nouns_as_one_word,
    true_number,
    wikipedia,
    wikipedia_vectors,
)
from bnglove.analysis.function_words import function_words
from bnglove.corpus.documents import token_stream
from bnglove.corpus.token_ids import END_OF_DOCUMENT, TokenStream
from bnglove.embedding.geometry import unit_vectors

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_SUBSAMPLE, _ENCODED_REACH = 100, 15  # uses of a word, and tokens on each side
_SETS = {name: partial(labelled, name) for name in LABELLED} | {
    "Two nouns as one word": partial(nouns_as_one_word, has_vectors=True),
    "The same, default vectors": partial(nouns_as_one_word, has_vectors=False),
}
_RANDOM_USES, _RANDOM_WORDS = (40, 300, 3000, 30_000), 10
_UNLISTED = (
    "across almost along already always around behind beside besides beyond despite else enough "
    "except few furthermore hence indeed instead less many meanwhile moreover never nevertheless "
    "often once otherwise per perhaps quite rather several sometimes somewhat throughout unless "
    "unlike via whereas"
)


def _corpus(words, ids):
    return bnglove.Corpus._of(TokenStream(words, ids), {}, dict)


def _k_means(points, senses):
    from sklearn.cluster import KMeans

    return KMeans(true_number(senses), n_init=10, random_state=0).fit_predict(points)


def _rand_index(known, labels_of):
    from sklearn.metrics import adjusted_rand_score

    return f"{np.mean([adjusted_rand_score(known[w], labels_of(w)) for w in known]):.2f}"


def _ours_and_k_means(corpus, fit, known):
    """Both indices, and the result. K-means is given the same contexts."""
    found = bnglove.senses(corpus, list(known), fit=fit)

    def by_k_means(word):
        shares, finder = found._found[found.words.index(word)], found._finder
        uses, mixture = shares.uses, shares.mixture
        contexts = finder.space.contexts(finder.question.text.ids, uses, mixture.direction)[1]
        return _k_means(contexts[found._placed(uses)[0]], known[word])

    return _rand_index(known, found.labels), _rand_index(known, by_k_means), found


def against_k_means():
    def row(name):
        data = _SETS[name]()
        known = {word: data.senses[word] for word in data.half(is_reported=True)}
        *indices, found = _ours_and_k_means(data.corpus, data.fit, known)
        truth = np.mean(list(map(true_number, known.values())))
        return name, len(known), *indices, f"{found.n_senses.mean():.1f}", f"{truth:.1f}"

    header = ["Set", "Words", "`senses`", "K-means, told the number", "Senses found", "True"]
    print_table("Adjusted Rand index, on all the uses", header, map(row, _SETS))


def _encoded(words, ids, places, spelling):
    """The encoder's last layer at the first piece of each use."""
    import torch
    from transformers import AutoModel, AutoTokenizer

    def side(place, step):
        near = ids[np.clip(place + step * np.arange(1, _ENCODED_REACH + 1), -1, len(ids) - 1)]
        return [words[n] for n in near[np.cumprod(near != END_OF_DOCUMENT) > 0]][::step]

    tokenizer, model = AutoTokenizer.from_pretrained(ENCODER), AutoModel.from_pretrained(ENCODER)
    for word, own in places.items():
        texts = [[*side(place, -1), spelling[word], *side(place, 1)] for place in own]
        batch = tokenizer(texts, is_split_into_words=True, padding=True, return_tensors="pt")
        at = [batch.word_to_tokens(n, len(side(place, -1))).start for n, place in enumerate(own)]
        with torch.no_grad():
            yield word, unit_vectors(model(**batch)[0][range(len(own)), at].numpy())


def against_an_encoder():
    def row(name):
        data, rng, known, places = _SETS[name](), np.random.default_rng(0), {}, {}
        words, ids = token_stream(data.corpus)
        thinned = ids.copy()
        for word in data.half(is_reported=True):
            own = np.flatnonzero(ids == words.index(word))
            kept = np.sort(rng.permutation(len(own))[:_SUBSAMPLE])
            if true_number(data.senses[word][kept]) > 1:
                known[word], places[word] = data.senses[word][kept], own[kept]
                thinned[np.delete(own, kept)] = len(words)
        indices = _ours_and_k_means(_corpus([*words, "<other>"], thinned), data.fit, known)[:2]
        points = dict(_encoded(words, ids, places, data.spellings))
        return (
            name,
            len(known),
            *indices,
            _rand_index(known, lambda w: _k_means(points[w], known[w])),
        )

    header = ["Set", "Words", "`senses`", "K-means, told the number", "The same on MiniLM"]
    title = f"Adjusted Rand index, on up to {_SUBSAMPLE} random uses of each word"
    print_table(title, header, map(row, list(_SETS)[:-1]))


def one_sense():
    words, ids = token_stream(wikipedia("AB"))
    sizes = np.repeat(_RANDOM_USES, _RANDOM_WORDS)
    places = np.random.default_rng(0).choice(np.flatnonzero(ids >= 0), sizes.sum(), replace=False)
    ids, added = ids.copy(), [f"<{size}:{n}>" for n, size in enumerate(sizes)]
    ids[places] = len(words) + np.repeat(np.arange(len(sizes)), sizes)
    found = bnglove.senses(_corpus([*words, *added], ids), min_count=min(_RANDOM_USES))
    text, n_senses = found._question.text, dict(zip(found.words, found.n_senses, strict=True))
    kinds = {
        f"Random places, {n:,} uses": [w for w in added if w.startswith(f"<{n}:")]
        for n in _RANDOM_USES
    }
    kinds |= {
        "Function words on the library's list": np.compress(function_words(text), text.index.words),
        "Other function words": _UNLISTED.split(),
        "All words with 100 uses": found.words[: text.n_words_with(100)],
    }
    counts = {kind: [n_senses[w] for w in each if w in n_senses] for kind, each in kinds.items()}
    rows = ((k, f"{len(n):,}", f"{np.mean(np.equal(n, 1)):.0%}") for k, n in counts.items())
    print_table("Wikipedia AB, with the defaults", ["Words", "Number", "With one sense"], rows)


def planted():
    corpus, rng = wikipedia("AB"), np.random.default_rng(1)
    groups, (words, original) = planting.random_halves(corpus, rng), token_stream(corpus)
    starts = np.r_[0, np.flatnonzero(original == END_OF_DOCUMENT) + 1]
    changed, truth = planting.with_changes(corpus, lambda _: groups / 2, 100, rng)

    def covers(found, word):
        documents, positions = found.positions(word).T
        is_planted = original[starts[documents] + positions] != words.index(word)
        sense = np.bincount(found.labels(word)[is_planted]).argmax()
        _, low, high = found.shares[word, sense, 1]
        is_covered = low <= is_planted[groups[documents] == 1].mean() <= high
        return is_covered, found.shares[word, sense, 0][1] == 0

    def row(name, fit):
        found = bnglove.senses(changed, by=groups, fit=fit)
        named = bnglove.senses(changed, truth.words, by=groups, fit=fit)
        hits = set(found.discoveries) & set(truth.words)
        covered = np.mean([covers(named, word) for word in named.discoveries], axis=0)
        others = set(found.discoveries) - hits - truth.partners
        return name, len(hits), len(others), len(named.discoveries), *map("{:.0%}".format, covered)

    header = ["Vectors", "Found among all words", "Others", "Found when named", "Share covered"]
    header += ["The other half's zero covered"]
    title = "100 senses planted in a third of one random half's uses, in Wikipedia AB"
    print_table(
        title,
        header,
        (row(*each) for each in [("Default", None), ("AA and AB", wikipedia_vectors())]),
    )


def unequal_lengths():
    pieces = [
        (tokens[start : start + length], length, number)
        for number, tokens in enumerate(planting.first_tokens("AB", 4e6))
        for length in [(12, 400)[number % 2]]
        for start in range(0, len(tokens), length)
    ]
    documents, lengths, articles = map(list, zip(*pieces, strict=True))
    return bnglove.senses(documents, by=lengths, independent=articles, fit=wikipedia_vectors())


def no_difference():
    corpus = wikipedia("AB")

    def of_halves(seed, words=None, fit=None):
        halves = planting.random_halves(corpus, np.random.default_rng(seed))
        return bnglove.senses(corpus, words, by=halves, fit=fit)

    def rows():
        yield row("Random halves of Wikipedia AB", [first := of_halves(1)])
        others = (of_halves(2 + n, first.words[n::10], wikipedia_vectors()) for n in range(5))
        yield row("Five other halvings, each for a tenth of the words", others)
        yield row("Alternate articles, in pieces of 12 tokens or of 400", [unequal_lengths()])

    def row(name, results):
        found = [(each.p_value, len(each.discoveries)) for each in results]
        p_values = np.concatenate([p[np.isfinite(p)] for p, _ in found])
        n_discoveries = sum(n for _, n in found)
        return name, f"{len(p_values):,}", n_discoveries, f"{np.mean(p_values < 0.05):.1%}"

    header = ["Groups", "Words tested", "Discoveries", "P-values under 0.05"]
    print_table("Groups that do not differ", header, rows())


def scws_pairs():
    """Yield two words, their contexts with only the marked use left in, and the mean rating."""
    text = lzma.decompress(judging.evaluation_file("scws_ratings.txt.xz").read_bytes()).decode()
    for line in text.splitlines():
        _, a, _, b, _, *contexts, mean = line.lower().split("\t")[:8]
        uses = []
        for word, context in zip((a, b), contexts, strict=True):
            sides = context.partition("<b>")[0], context.partition("</b>")[2]
            before, after = ([t for t in english_tokens(each) if t != word] for each in sides)
            uses.append((word, [*before, word, *after]))
        yield uses, float(mean)


def scws():
    corpus, fit = wikipedia("AA", "AB"), wikipedia_vectors()
    pairs = [pair for pair in list(scws_pairs())[1::2] if all(w in fit for w, _ in pair[0])]
    found = bnglove.senses(corpus, sorted({w for uses, _ in pairs for w, _ in uses}), fit=fit)

    def of_senses(*uses):
        names = (f"{word}#{found.in_context(word, text).sense}" for word, text in uses)
        return found.embedding.similarity(*names)

    methods = {
        "The word's vector": lambda a, b: fit.similarity(a[0], b[0]),
        "Its likeliest sense's": of_senses,
        "`in_context`": lambda a, b: found.in_context(*a).vector @ found.in_context(*b).vector,
    }
    ratings = [rating for _, rating in pairs]
    rows = (
        (name, f"{spearmanr([cosine(*uses) for uses, _ in pairs], ratings).statistic:.3f}")
        for name, cosine in methods.items()
    )
    print_table(f"SCWS, {len(pairs):,} pairs", ["Vector", "Spearman's correlation"], rows)


def _cost(name, has_vectors):
    corpus, options = wikipedia("AB"), {"fit": wikipedia_vectors()} if has_vectors else {}
    work = partial(getattr(bnglove, name), progress=False, **options)
    work(corpus.subset(np.arange(len(corpus)) < 100))  # so that its kernels are loaded
    return f"{cpu_timed(work, corpus)[1]:.1f}", f"{peak_megabytes():,.0f}"


def cost():
    calls = {
        "`fit`": ("fit", False),
        "`senses`": ("senses", False),
        "`senses`, given vectors": ("senses", True),
    }
    rows = ((name, *in_new_process(1, _cost, *each)) for name, each in calls.items())
    print_table("Wikipedia AB, on one core", ["Call", "CPU seconds", "Peak MB"], rows)
