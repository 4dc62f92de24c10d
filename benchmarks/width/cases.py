"""What is timed: Python expressions over the names of `inputs`, and commands."""

from typing import NamedTuple


class Case(NamedTuple):
    ours: str  # a command starts with "bnglove ", and has its inputs in braces
    peer: str | None = None  # of a command, a program for a new interpreter
    job: str = "scale"  # an expression for the amount of work, in any unit


def as_in_gensim(job, *calls):
    return [Case(f"embedding.{call}", f"keyed.{call}", job) for call in calls]


def alone(job, *expressions):
    return [Case(each, None, job) for each in expressions]


CELLS, WORDS, PAIRS = "counts.matrix.nnz", "len(fit.words)", "len(counts.words) ** 2"
FIT = "len(fit.words) ** 2 * len(fit.live_dims)"
FITTED_VECTORS = "fit.embedding.vectors.size"
ARPACK = "TruncatedSVD(100, algorithm='arpack')"
TFIDF = "TfidfVectorizer(analyzer=list, min_df=5).fit_transform(documents).T"
GENSIM = "from gensim.models import *; "

AREAS = {
    "Tokenising": [
        Case("bnglove.read_texts(texts)", "CountVectorizer().fit_transform(texts)"),
        Case("list(map(Tokenizer(), texts))", "list(map(analyzer, texts))"),
        Case("Corpus(documents)", "CountVectorizer(analyzer=list).fit_transform(documents)"),
        Case(
            "bnglove.read_texts(chinese, tokenizer='chinese')",
            "CountVectorizer(analyzer=jieba).fit_transform(chinese)",
        ),
        Case("list(map(Tokenizer('chinese'), chinese))", "list(map(jieba, chinese))"),
        Case(
            "bnglove.read_texts(japanese, tokenizer='japanese')",
            "CountVectorizer(analyzer=mecab).fit_transform(japanese)",
        ),
        Case("list(map(Tokenizer('japanese'), japanese))", "list(map(mecab, japanese))"),
        Case("bnglove.read_texts(korean, tokenizer='korean')", "list(kiwi.tokenize(korean))"),
        Case(
            "bnglove.read_texts(texts, language='en', tokenizer='whitespace')",
            "CountVectorizer(stop_words='english').fit_transform(texts)",
        ),
        Case("bnglove.find_phrases(corpus)", "gensim.Phrases(documents).freeze()"),
        Case("list(corpus.with_phrases(phrases))", "list(phraser[documents])"),
        Case("Tokenizer.from_settings(corpus)", job="1"),
    ],
    "Reading documents": [
        Case("bnglove.read_corpus(text_file)", "CountVectorizer().fit_transform(open(text_file))"),
        *(
            Case(
                f"bnglove.read_corpus({file}, column='text').metadata['year']",
                f"CountVectorizer().fit_transform(pandas.{reader}['text'])",
            )
            for file, reader in {
                "csv_file": "read_csv(csv_file)",
                "jsonl_file": "read_json(jsonl_file, lines=True)",
                "parquet_file": "read_parquet(parquet_file)",
                "excel_file": "read_excel(excel_file)",
            }.items()
        ),
        *alone("scale", "corpus.subset(slice(None, None, 2))", "corpus.without_copies()"),
        *alone("scale", "corpus + corpus", "list(corpus)", "corpus.passages(a, None)"),
        *alone("scale", "passages.table()", "phrases.table()", "phrases.export_phrases()"),
    ],
    "Counts": [
        Case("bnglove.count(corpus)"),
        Case("bnglove.count(corpus, window='document')"),
        Case("counts.to_table()", job=CELLS),
        Case("counts.save_table(out + '.csv')", "cells.to_csv(out + '.csv', index=False)", CELLS),
        Case(
            "Counts.from_table(cells_file)",
            "pandas.read_csv(cells_file).groupby(['word_1', 'word_2']).sum()",
            CELLS,
        ),
        *alone(CELLS, "Counts(counts.matrix, counts.words)", "Counts.from_table(cells)"),
        *alone(CELLS, "ordered.unordered()", "counts.save_glove_counts(out, out + '.txt')"),
        *alone(CELLS, "Counts.load_glove_counts(*glove_files)", "bnglove.load(counts_file)"),
        Case("counts.save(out)"),
        Case("Counts.from_stan_data(stan_data)", job=PAIRS),
    ],
    "Graphs": [
        Case("bnglove.read_edges(edge_file)", "networkx.read_edgelist(edge_file)"),
        Case("bnglove.read_edges(digraph)", "networkx.to_scipy_sparse_array(digraph)"),
        Case(
            "bnglove.transitive_closure(tree)",
            "networkx.transitive_closure_dag(digraph)",
            "closure.matrix.nnz",
        ),
        Case("bnglove.split_edges(edges)"),
        Case(
            "methods.poincare(tree, negative=10, epochs=2)",
            "PoincareModel(branches, size=10, burn_in=0).train(2)",
        ),
        *alone("scale", "methods.euclidean(tree, epochs=5)", "methods.line(tree, epochs=5)"),
        Case("nodes.evaluate_edges(tree)", job="scale ** 2"),
        Case("ball.distance(a, b)", "keyed_ball.distance(a, b)", "1"),
        Case("ball.most_similar(a)", "keyed_ball.most_similar(a)"),
        Case("ball.distances(a)", "keyed_ball.distances(a)"),
        Case("ball.depth(a)", "keyed_ball.norm(a)", "1"),
        Case(
            "ball.is_a_score(a, b)",
            "keyed_ball.difference_in_hierarchy(a, b) - keyed_ball.distance(a, b)",
            "1",
        ),
        Case("ball.recentred(a)"),
    ],
    "Queries of a few words": [
        Case("embedding[a]", "keyed[a]", "1"),
        Case("embedding[few]", "keyed[few]", "1"),
        Case("a in embedding", "a in keyed", "1"),
        *as_in_gensim("1", "get_index(a)", "has_index_for(a)", "key_to_index[a]"),
        *as_in_gensim("1", "get_vector(a)", "get_vector(a, norm=True)"),
        *as_in_gensim("1", "similarity(a, b)", "distance(a, b)", "distances(a, few)"),
        *as_in_gensim("1", "most_similar_to_given(a, few)", "get_mean_vector(few)"),
        *as_in_gensim("1", "get_mean_vector([a, b])", "n_similarity(few, others)"),
        *as_in_gensim("1", "rank_by_centrality(few)", "doesnt_match(few)"),
        *as_in_gensim("1", "wmdistance(few, others)", "vectors_for_all(few)"),
    ],
    "Queries of all words": [
        *as_in_gensim("scale", "most_similar(a)", "most_similar([a, b], [c])"),
        *as_in_gensim("scale", "most_similar(a, topn=None)", "similar_by_word(a)"),
        *as_in_gensim("scale", "similar_by_key(a)", "similar_by_vector(vector)"),
        *as_in_gensim("1", "most_similar(a, restrict_vocab=1000)"),
        *as_in_gensim("scale", "most_similar_cosmul([a, b], [c])", "distances(a)"),
        *as_in_gensim("scale", "closer_than(a, b)", "rank(a, b)", "get_normed_vectors()"),
        *as_in_gensim("scale", "relative_cosine_similarity(a, b)"),
        *as_in_gensim("scale", "cosine_similarities(vector, vectors)"),
        *as_in_gensim("scale", "evaluate_word_pairs(pairs_file)"),
        *as_in_gensim("scale", "evaluate_word_analogies(analogies_file)"),
        Case("embedding.analogy(a, b, c)", "keyed.most_similar([b, c], [a])"),
        Case("embedding.most_similar_batch(few)", "list(map(keyed.most_similar, few))"),
        Case(
            "embedding.document_vectors(documents)",
            "[keyed.get_mean_vector(each, pre_normalize=False) for each in documents]",
        ),
        Case(
            "embedding.align_to(embedding)",
            "KeyedVectors(100).add_vectors(words, "
            "vectors @ orthogonal_procrustes(vectors, keyed[words])[0])",
        ),
        Case("score.interval()", job="1"),
    ],
    "Files of vectors": [
        Case("Embedding(vectors, words)", "KeyedVectors(100).add_vectors(words, vectors)"),
        *as_in_gensim("scale", "save(out)", "save_word2vec_format(out)"),
        *as_in_gensim("scale", "save_word2vec_format(out, binary=True)"),
        Case("bnglove.load(embedding_file)", "KeyedVectors.load(keyed_file)"),
        *(
            Case(
                f"Embedding.load_word2vec_format({it})", f"KeyedVectors.load_word2vec_format({it})"
            )
            for it in ("vec_file", "bin_file, binary=True")
        ),
        *alone("scale", "embedding.to_gensim()", "Embedding.from_gensim(keyed)"),
        Case("embedding.save_projector(out + '.projector')"),
    ],
    "Classic methods": [
        Case("methods.word2vec(documents)", "gensim.Word2Vec(documents, sg=1)"),
        Case("methods.cbow(documents)", "gensim.Word2Vec(documents)"),
        # ARPACK solves the same problem. The default solver misses singular values by up to 5%.
        Case("methods.lsa(documents)", f"{ARPACK}.fit_transform({TFIDF})"),
        Case("methods.lsa(documents, power=1)", f"TruncatedSVD(100).fit_transform({TFIDF})"),
        Case("methods.ppmi_svd(counts)", f"{ARPACK}.fit_transform(ppmi)", CELLS),
        Case("methods.ppmi_svd(counts, power=1)", "TruncatedSVD(100).fit_transform(ppmi)", CELLS),
        *alone(CELLS, "methods.pmi(counts)", "methods.glove(counts)", "methods.rand_walk(counts)"),
        Case("methods.swivel(counts, epochs=5)", job=PAIRS),
        Case("methods.topic_vectors(corpus, topics=10, lda_iterations=5, epochs=1)"),
        *alone("1", "topics.topic_probabilities(a, few)", "topics.vector_in_context(a, few)"),
        Case("topics.similarity_in_context(a, few, b, others)", job="1"),
        Case("topics.topic_words(0)", job="len(topics)"),
        Case("topics.document_vectors(documents)"),
    ],
    "The model and its fit": [
        Case("bnglove.fit(corpus)", job=FIT),
        Case("bnglove.fit(corpus, subwords=True, prior=embedding)", job=FIT),
        Case("bnglove.simulate(50 * scale)", job="scale ** 2"),
        *alone(PAIRS, "Model(counts).log_density(theta)", "model.log_density(theta)"),
        *alone(PAIRS, "model.log_density_gradient(theta)", "model.simulate(theta)"),
        Case(
            "model.log_likelihood_gradient(parameters['word_intercept'], "
            "parameters['word_embedding'])",
            job=PAIRS,
        ),
        Case("model.stan_data()", job=PAIRS),
        *alone("model.size", "model.constrain(theta)", "model.initial_point()"),
        Case("model.to_arviz(theta[None, None])", job="model.size"),
        *alone(FIT, "fit.log_likelihood(counts)", "fit.evaluate_edges(counts)"),
        Case("fit.place(with_new_words)", job=FIT),
        *alone(CELLS, "fit.save(out)", "bnglove.load(fit_file)", "pickle.dumps(fit)"),
    ],
    "Questions to a fit": [
        *alone("1", "fit.predicted_count(a, b)"),
        *alone(
            FITTED_VECTORS,
            "fit.to_embedding()",
            "fit.draws('word_embedding', 20)",
            "fit.to_arviz(20)",
            "fit.stan_inits()",
            "fit.cluster_words(0)",
            "fit.dimension_words(0)",
            "with_prior.unlike_prior()",
            "fit.word_table()",
            "fit.cluster_table()",
            "fit.dimension_table()",
            "fit.dimension_weight_intervals()",
            "fit.word_draws(few)",
            "fit.interval(np.sum, few)",
            "estimate.table()",
            "fit.similarity_interval(a, b)",
            "fit.predicted_count_interval(a, b)",
            "fit.neighbours(a)",
            "fresh(fit).neighbours(a)",
            "fit.expand(few)",
            "fit.weat(few[:10], few[10:], others[:10], others[10:])",
            "fit.axis(few, others).score_words()",
            "axis.score_words(few)",
            "axis.table()",
            "scores.table()",
            "fresh(fit).infer_vectors(unseen)",
            "inferred.neighbours(unseen[0])",
            "inferred.similarity_interval(unseen[0], a)",
        ),
        *alone("scale", "axis.score_documents(corpus)", "axis.score_documents(corpus, 'party')"),
        Case("fit.infer_vectors(few + unseen, corpus)"),
    ],
    "scikit-learn": [
        Case("DocumentVectorizer().fit_transform(texts)", job=FIT),
        Case("vectorizer.transform(texts)", "lsa_pipeline.transform(texts)"),
        Case("vectorizer.transform([a])", "lsa_pipeline.transform([a])", "1"),
        Case("vectorizer.transform(unseen[:1])", "lsa_pipeline.transform(unseen[:1])", "1"),
        Case("vectorizer.known_share(texts)"),
        Case("vectorizer.save(out)", job=CELLS),
        Case("pickle.loads(pickle.dumps(vectorizer)).partial_fit(texts[:100])", job=FIT),
    ],
    "Groups and time": [
        *alone(
            "scale",
            "bnglove.differences(corpus, 'party')",
            "bnglove.trends(corpus, 'year')",
            "bnglove.keyness(corpus, 'party')",
            "bnglove.associations(corpus, positive=few, negative=others, by='party')",
            "bnglove.senses(corpus, few, by='party')",
            "fresh(differences).table()",
            "fresh(differences).explain(a)",
            "fresh(differences).within_topics",
            "fresh(differences).contrasts",
            "fresh(trends).turning_points",
            "fresh(keyness).contrasts",
            "associations.weat([a, b], [c, few[0]])",
            "fresh(senses).explain(few[0])",
            "senses.probabilities(few[0])",
            "senses.labels(few[0])",
            "senses.positions(few[0])",
            "senses.in_context(few[0], ' '.join(few))",
            "senses.save(out)",
        ),
        Case("fresh(associations).scores", job="len(associations.scores)"),
    ],
    "Reports and plots": [
        Case("report.plot_word_map(mapped)", "TSNE().fit(mapped.vectors)"),
        Case("report.write_report(embedding, out + '.html')"),
        *alone(
            "scale",
            "report.write_report(fit, out + '.html')",
            "report.write_report(fresh(differences), out + '.html')",
            "report.plot_counts(fit)",
            "report.plot_dimension_weights(fit)",
            "report.plot_elbo(fit)",
            "report.plot_scores(scores)",
            "report.write_plot(scores, out + '.png')",
            "differences.plot()",
            "explanation.plot()",
        ),
    ],
    "Commands": [
        Case(
            "bnglove similar {vec_file} {a}",
            GENSIM + "KeyedVectors.load_word2vec_format({vec_file!r}).most_similar({a!r})",
        ),
        Case(
            "bnglove similar {embedding_file} {a}",
            GENSIM + "KeyedVectors.load({keyed_file!r}).most_similar({a!r})",
        ),
        Case(
            "bnglove evaluate {embedding_file} --pairs {pairs_file}",
            GENSIM + "KeyedVectors.load({keyed_file!r}).evaluate_word_pairs({pairs_file!r})",
        ),
        Case(
            "bnglove export {embedding_file} -o {out}.txt",
            GENSIM + "KeyedVectors.load({keyed_file!r}).save_word2vec_format({out!r})",
        ),
        Case(
            "bnglove phrases {text_file}",
            GENSIM + "Phrases(word2vec.LineSentence({text_file!r})).export_phrases()",
        ),
        *alone(
            "scale",
            "bnglove count {text_file} -o {out}",
            "bnglove passages {text_file} {a}",
            "bnglove split {edge_file} -o {out} --test {out}.test",
            "bnglove compare {text_file} --methods glove,lsa --pairs {pairs_file}",
            "bnglove info {fit_file}",
            "bnglove similar {fit_file} {a}",
            "bnglove infer {fit_file} {a}x",
            "bnglove expand {fit_file} {a} {b}",
            "bnglove axis {fit_file} --positive {a} --negative {b}",
            "bnglove weat {fit_file} -x {a},{b} -y {c},ba -a be,bi -b bo,bu",
            "bnglove report {fit_file} -o {out}.html",
            "bnglove differences {csv_file} --column text --by party",
            "bnglove trends {csv_file} --column text --over year",
            "bnglove keyness {csv_file} --column text --by party",
            "bnglove associations {csv_file} --column text --by party "
            "--positive {a} --negative {b}",
            "bnglove senses {csv_file} --column text --words {a}",
        ),
        Case("bnglove fit {text_file} -o {out}", job=FIT),
    ],
}
