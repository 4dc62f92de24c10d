import numpy as np
import pytest

import bnglove
from tests.helpers import two_topics


def test_tables_agree_with_the_fit(fitted):
    words, clusters = fitted.word_table(), fitted.cluster_table(3)
    assert list(words.index) == fitted.words
    assert words["cluster"].value_counts().to_dict() == clusters["n_words"].to_dict()
    assert words["uncertainty"].between(0, 0.1).all()
    assert clusters.loc[1, "typical_words"] == fitted.cluster_words(1, 3)

    dimensions = fitted.dimension_table()
    assert dimensions["weight"].between(dimensions["low"], dimensions["high"]).all()
    assert dimensions["live"].sum() == fitted.n_dims
    assert dimensions.loc[2, "highest_words"] == fitted.dimension_words(2)[1]


def test_rare_words_are_the_uncertain_ones():
    words = bnglove.fit(bnglove.simulate(200, mean_count=8, zipf=1.0).counts).word_table()
    uncertainty = words.sort_values("intercept")["uncertainty"]
    assert uncertainty[:40].median() > 2 * uncertainty[-40:].median()


def test_arviz_takes_the_draws_by_word(fitted):
    data = fitted.to_arviz(50, seed=3)
    import arviz

    vectors = data.posterior["word_embedding"].sel(word="w7", chain=0)
    np.testing.assert_array_equal(vectors, fitted.draws("word_embedding", 50, seed=3)[:, 7])
    summary = arviz.summary(data, ["word_intercept"], coords={"word": ["w7"]}, kind="stats")
    assert list(summary.index) == ["word_intercept[w7]"]
    assert list(fitted.to_arviz(var_names="G", calibrated=False).posterior.data_vars) == ["G"]


@pytest.mark.parametrize("limits", [{}, {"max_dims": 1, "max_clusters": 1}])
@pytest.mark.filterwarnings("ignore::bnglove.FitWarning")
def test_cmdstan_starts_where_the_fit_is(cmdstan, limits):
    fit = bnglove.fit(two_topics(), **limits)
    inits = fit.stan_inits()
    chain = bnglove.StanModel(fit.model).sample(
        inits=inits, chains=1, fixed_param=True, iter_sampling=1, show_progress=False
    )
    for name in ("word_embedding", "word_intercept", "group_sigma"):
        np.testing.assert_allclose(chain.stan_variable(name)[0], inits[name], rtol=1e-5)


def test_arviz_takes_the_draws_behind_the_intervals(fitted):
    posterior = fitted.to_arviz(2000).posterior
    ends = posterior["dimension"].quantile([0.05, 0.95], ["chain", "draw"])
    np.testing.assert_allclose(ends, fitted.dimension_weight_intervals(), rtol=0.02)
    vectors = posterior["word_embedding"].mean(["chain", "draw"])
    np.testing.assert_allclose(vectors - vectors.mean("word"), fitted.embedding.vectors, atol=0.02)
