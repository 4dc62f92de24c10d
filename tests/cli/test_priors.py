"""The priors, and `bnglove infer`."""

import numpy as np
import pytest

import bnglove
from tests.cli.helpers import run, run_json
from tests.helpers import as_text, cells
from tests.priors.families import language

LANGUAGE = language(20)


@pytest.fixture(autouse=True)
def corpus(folder, write):
    corpus = LANGUAGE.documents(600)
    write(as_text(corpus), "families.txt")
    LANGUAGE.prior().save_word2vec_format("prior.vec")
    return corpus


@pytest.mark.parametrize("source", ["families.txt", "-"])
def test_it_is_the_fit_of_a_corpus(corpus, source):
    options = "--subwords", "--prior", "prior.vec", "-o", "new.fit"
    summary = run_json("fit", source, *options, input=as_text(corpus))
    prior = bnglove.Embedding.load_word2vec_format("prior.vec")
    expected = bnglove.fit(corpus, subwords=True, prior=prior)
    assert (bnglove.load("new.fit").embedding.vectors == expected.embedding.vectors).all()
    assert summary["prior_trust"] == expected.prior_trust["prior"]
    assert summary["unlike_prior"] == [word for word, _ in expected.unlike_prior(8)]
    assert f"{summary['prior_trust']:.2g}" in run("info", "new.fit").stdout


def test_fit_and_compare_count_as_the_library_does_and_count_as_published(write):
    corpus = LANGUAGE.documents(3000)
    write(as_text(corpus), "more.txt")
    counts = bnglove.fit(corpus).model.counts
    run_json("fit", "more.txt", "-o", "a")
    assert (cells(bnglove.load("a").model.counts), counts.settings["window"]) == (cells(counts), 20)
    run_json("fit", "more.txt", "--method", "ppmi-svd", "--dims", 4, "-o", "b")
    assert (bnglove.load("b").vectors == bnglove.methods.ppmi_svd(counts, dims=4).vectors).all()

    pairs = write("".join(f"{counts.words[0]} {w} {n}\n" for n, w in enumerate(counts.words[1:30])))
    for others in ("ppmi-svd", "lsa"):  # the second reads the text itself
        found = run_json("compare", "more.txt", "--methods", others, "--dims", 4, "--pairs", pairs)
        assert found["methods"][0]["scores"] == run_json("evaluate", "a", pairs)

    run_json("count", "more.txt", "-o", "c")
    run_json("fit", "more.txt", "--window", 5, "--no-binary", "--subsample", 0, "-o", "d")
    published = cells(bnglove.count(corpus))
    assert cells(bnglove.load("c")) == cells(bnglove.load("d").model.counts) == published


def test_infer(corpus):
    run_json("fit", "families.txt", "--max-words", 90, "--subwords", "-o", "new.fit")
    fit = bnglove.load("new.fit")
    word = next(each for each in bnglove.count(corpus).words if each not in fit.embedding)
    rows = run_json("infer", "new.fit", word, "families.txt", "-n", 3, "-o", "new.vectors")
    expected = fit.infer_vectors(word, corpus)
    assert [(row["word"], row["low"]) for row in rows] == [
        (each.word, each.low) for each in expected.neighbours(word, 3)
    ]
    assert rows[0]["uses"] == expected.uses[0] > 0
    assert (bnglove.load("new.vectors").vectors == expected.vectors).all()
    assert word in run("infer", "new.fit", word, "--prior", "prior.vec").stdout


def test_differences_take_the_priors(corpus, write):
    write("g,text\n" + "".join(f"{n % 2},{' '.join(d)}\n" for n, d in enumerate(corpus)), "t.csv")
    asking = "--column", "text", "--by", "g", "--subwords", "--prior", "prior.vec", "-o", "out.csv"
    assert run("differences", "t.csv", *asking).exit_code == 0
    prior = bnglove.Embedding.load_word2vec_format("prior.vec")
    expected = bnglove.differences(corpus, np.arange(600) % 2, subwords=True, prior=prior)
    found = np.genfromtxt("out.csv", delimiter=",", names=True, encoding="utf-8-sig")["p_value"]
    assert np.sort(found) == pytest.approx(np.sort(expected.p_value), rel=1e-3)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit my.counts --window 3 -o x", "already counted, so --window cannot apply"),
        ("fit families.txt --subwords --method glove -o x", "--subwords does not apply to glove"),
        ("fit families.txt --prior my.vectors -o x", "--prior (of"),
        ("fit families.txt --prior my.counts -o x", "holds counts"),
        ("fit families.txt --prior my.vectors -o my.vectors", "would replace my.vectors"),
        ("fit families.txt --prior prior.vec --pretrained m -o x", "not both"),
        ("infer my.vectors cat", "holds only vectors"),
        ("infer my.fit cats --column text", "--column needs an INPUT"),
        ("infer my.fit cats -o my.fit", "would replace my.fit"),
    ],
)
def test_bad_options_are_named(command, message):
    result = run(*command.split())
    assert result.exit_code != 0
    assert message in result.stderr
