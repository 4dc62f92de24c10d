import dataclasses
import io
import json
import pickle
import shutil
import sys
import tracemalloc
import zipfile

import joblib
import numpy as np
import pytest

import bnglove
from bnglove.io.archive import write_archive
from bnglove.posterior.fit import fit_content
from tests.helpers import AWKWARD_WORDS, KILLED, ROOT, cells, run_python, topic_documents


@pytest.fixture(scope="module")
def made():
    """A Counts, a Fit and an Embedding, from two topics of awkward words."""
    rng = np.random.default_rng(0)
    topics = np.array(AWKWARD_WORDS, dtype=object).reshape(2, -1)
    texts = ["|".join(rng.choice(topics[n % 2], 12)) for n in range(60)]
    corpus = bnglove.read_texts(texts, tokenizer=lambda text: text.split("|"))
    fit = bnglove.fit(bnglove.count(corpus, window=np.int64(3)))
    return {"Counts": fit.model.counts, "Fit": fit, "Embedding": fit.embedding}


def described(thing):
    """All that a user can see of it."""
    if isinstance(thing, bnglove.Counts):
        frequencies = thing.frequencies is not None and thing.frequencies.tolist()
        return thing.words, cells(thing), thing.matrix.dtype, frequencies, thing.settings
    if isinstance(thing, bnglove.Embedding):
        assert not thing.vectors.flags.writeable
        return thing.words, thing.vectors.tolist(), thing.vectors.dtype, thing.settings
    return (
        *(described(thing.model.counts), described(thing.embedding), repr(thing.model)),
        *(thing.mean.tolist(), thing.sd.tolist(), thing.elbo, thing.elbo_error, thing.converged),
        *(thing.trace, thing.notes, thing.settings, thing.dispersion, thing.neighbours("nan")),
    )


@pytest.mark.parametrize("mmap", [False, True])
@pytest.mark.parametrize("kind", ["Counts", "Fit", "Embedding"])
def test_there_and_back(made, tmp_path, kind, mmap):
    made[kind].save(tmp_path / "saved")
    loaded = bnglove.load(tmp_path / "saved", mmap=mmap)
    assert described(loaded) == described(made[kind])
    if mmap and sys.platform == "win32":
        with pytest.raises(PermissionError, match="loaded with mmap; close it, or give another"):
            loaded.save(tmp_path / "saved")
    else:
        loaded.save(tmp_path / "saved")  # over the file that it maps
    assert described(bnglove.load(tmp_path / "saved")) == described(loaded)
    assert [file.name for file in tmp_path.iterdir()] == ["saved"]


def test_other_kinds_of_each(made, tmp_path):
    new = bnglove.Counts([[0, 9], [0, 0]], ["nan", "new"])
    for thing in (
        bnglove.count([["a", "b", "a"]], min_count=1, ordered=True, weights="harmonic"),
        bnglove.Counts([[0]], ["\ud83d"]),
        bnglove.Embedding(np.ones((2, 3), "f4"), ["", "\0"]),
        bnglove.Embedding(np.ones((1, 0)), ["a"]),
        made["Fit"].place(made["Counts"] + new),
    ):
        thing.save(tmp_path / "saved")
        for mmap in (False, True):
            assert described(bnglove.load(tmp_path / "saved", mmap=mmap)) == described(thing)


def test_the_noise_is_worked_out_before_saving(made, tmp_path):
    dataclasses.replace(made["Fit"]).save(tmp_path / "saved")
    loaded = bnglove.load(tmp_path / "saved", mmap=True)
    assert described(loaded.model.counts) == described(made["Counts"])
    np.testing.assert_array_equal(loaded.word_dispersion, made["Fit"].word_dispersion)
    assert loaded.dispersion == made["Fit"].dispersion


def test_mapping_copies_nothing(tmp_path):
    bnglove.Embedding(np.ones((10, 400_000)), list("abcdefghij")).save(tmp_path / "saved")
    tracemalloc.start()
    loaded = bnglove.load(tmp_path / "saved", mmap=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < loaded.vectors.nbytes / 4


def test_numpy_alone_can_read_it(made, tmp_path):
    made["Embedding"].save(tmp_path / "saved")
    with np.load(tmp_path / "saved", allow_pickle=False) as archive:
        assert archive["vectors"].tolist() == made["Embedding"].vectors.tolist()
        assert json.loads(archive["bnglove.json"])["content"]["words"] == made["Embedding"].words


def test_pickles_and_other_processes(made):
    things = list(made.values())
    expected = list(map(described, things))
    assert [described(pickle.loads(pickle.dumps(thing))) for thing in things] == expected
    returned = joblib.Parallel(2)(joblib.delayed(lambda thing: thing)(thing) for thing in things)
    assert list(map(described, returned)) == expected


def test_a_sampled_fit_is_saved_packed_and_opens_as_it_was(tmp_path):
    fit = bnglove.fit(bnglove.count(topic_documents(200, 0)), likelihood="sampled")
    fit.save(tmp_path / "fit")
    for loaded in (bnglove.load(tmp_path / "fit"), bnglove.load(tmp_path / "fit", mmap=True)):
        assert (loaded.model.counts.matrix != fit.model.counts.matrix).nnz == 0
        assert loaded.mean.tobytes() == fit.mean.tobytes()
        assert loaded.neighbours("w1") == fit.neighbours("w1")

    content = fit_content(fit)
    assert content["mean"].dtype == np.float32
    packed = content["counts"]["packed"]
    faults = {"codes": packed["codes"] | 0xFFF0, "large": packed["large"] - 0.5}
    for name, faulty in (faults | {"totals": packed["totals"] + 1}).items():
        content["counts"]["packed"] = packed | {name: faulty}
        write_archive(tmp_path / "faulty", "Fit", content)
        with pytest.raises(ValueError, match=r"a packed (row leaves|count is not)|the totals"):
            bnglove.load(tmp_path / "faulty").model.counts["w1", "w2"]


def assert_has_its_folds(counts):
    folds = list(counts._documents.map_folds(lambda fold: fold, counts._index, 1))
    assert (sum(folds) != counts.matrix).nnz == 0
    assert sum(fold.nnz > 0 for fold in folds) > 8
    assert np.ptp(bnglove.fit(counts).word_dispersion) > 0


class TestReleasedFiles:
    """These files are never written again: every later version must open them."""

    folder = ROOT / "tests" / "saved"

    def test_counts(self):
        counts = bnglove.load(self.folder / "version-1.counts")
        assert counts.words == ["a", "my name", "猫"]
        assert counts.matrix.toarray().tolist() == [[1, 2, 2], [0, 0, 1], [0, 0, 0]]
        assert counts.frequencies.tolist() == [2, 1, 1]
        assert counts.settings["window"] == 5

    def test_embedding(self):
        embedding = bnglove.load(self.folder / "version-1.embedding")
        assert embedding.words == ["<unk>", "猫"]
        assert embedding.vectors.tolist() == [[1, 0.5], [-2, 0]]
        assert embedding.settings == {"origin": "by hand"}

    def test_topic_embedding(self):
        embedding = bnglove.load(self.folder / "version-1.topics")
        assert embedding.words == ["bank", "river", "loan"]
        assert embedding.topic_words(1) == ["loan", "bank"]
        assert embedding.vector_in_context("bank", ["loan"]).tolist() == [0, 2, 2, 0]

    def test_fit(self):
        fit = bnglove.load(self.folder / "version-1.fit")
        assert (len(fit.words), fit.n_dims, fit.n_clusters, fit.converged) == (16, 1, 2, True)
        assert fit.cluster_labels[::2].std() == fit.cluster_labels[1::2].std() == 0
        assert fit.elbo == pytest.approx(-525.760, abs=1e-3)
        assert fit.model.log_density(fit.mean) == pytest.approx(-442.982, abs=1e-3)
        assert (fit.settings["algorithm"], fit.trace[-1].dims) == ("deterministic", 1)
        assert fit.similarity_interval("w0", "w2")[0] > 0.99

    def test_a_fit_of_the_first_release_keeps_its_dispersion_for_todays_intervals(self, tmp_path):
        """The residuals alone would put the dispersion of these bursty words at 2.5."""
        old = bnglove.load(self.folder / "version-1.bursty-fit")
        old.save(tmp_path / "again")
        made_today = dataclasses.replace(old, _measured=None)
        for fit in (old, bnglove.load(tmp_path / "again")):
            assert fit.dispersion == pytest.approx(5.734398, rel=1e-6)
            for method in ("similarity_interval", "predicted_count_interval"):
                expected = getattr(made_today, method)("w0", "w1", dispersion=fit.dispersion)
                assert getattr(fit, method)("w0", "w1") == expected
            found = fit.similarity_interval("w0", "w1")
            assert found == pytest.approx((-0.04590137, 0.7120866), rel=1e-5)
            assert fit.embedding.most_similar("w0")[1][1] == pytest.approx(0.9129537, rel=1e-5)

    def test_counts_with_folds_and_a_fit_with_its_noise(self):
        fit = bnglove.load(self.folder / "version-1.calibrated-fit")
        assert np.ptp(fit.word_dispersion) > 1
        assert fit.dispersion == pytest.approx(2.427884)
        assert_has_its_folds(bnglove.load(self.folder / "version-1.folded-counts"))

    @pytest.mark.parametrize("version", [1, 2])
    @pytest.mark.parametrize("likelihood", ["exact", "sampled"])
    def test_checkpoint(self, likelihood, version, tmp_path):
        whole, rounds = bnglove.load(self.folder / "version-1.fit"), []
        path = shutil.copy(self.folder / f"version-{version}.{likelihood}-checkpoint", tmp_path)
        options = {"likelihood": likelihood, "max_dims": 4, "callback": rounds.append}
        fit = bnglove.fit(whole.model.counts, checkpoint=path, **options)
        assert len(fit.trace) > len(rounds) > 0
        assert fit.converged
        assert fit.similarity_interval("w0", "w2")[0] > 0.9


class TestFilesOfTheSecondRelease:
    """The expected numbers are those that release 0.2.0 gave."""

    @staticmethod
    def path(name):
        return ROOT / "tests" / "saved" / f"release-0.2.0.{name}"

    def test_counts_with_their_folds(self):
        counts = bnglove.load(self.path("counts"))
        assert repr(counts) == "<Counts: 21 words, 150 non-zero pairs, total 1,560>"
        assert (counts["word1", "word2"], counts.frequencies.sum()) == (5, 600)
        assert_has_its_folds(counts)

    def test_a_fit_with_priors_and_placed_words(self):
        fit = bnglove.load(self.path("placed-fit"))
        assert fit.embedding.vectors.shape == (23, 5)
        assert fit.prior_trust == pytest.approx({"prior": 0.8615194, "subwords": 0})
        assert (fit.elbo, fit.dispersion) == pytest.approx((-1102.392197, 2.0491705))
        assert fit.embedding.similarity("word1", "word22") == pytest.approx(-0.802215, rel=1e-5)
        assert fit.similarity_interval("word1", "word10") == pytest.approx((0.255936, 1), rel=1e-4)
        counted = fit.predicted_count_interval("word1", "word22")
        # Today's interval is wider than 0.2.0's, and has the same centre on the log scale.
        assert counted[0] * counted[1] == pytest.approx(0.108201 * 0.756617, rel=1e-4)
        assert counted[0] == pytest.approx(0.0571342, rel=1e-4)
        expected = [1.301222, -0.324437, -0.292900, 0.660005, -0.293312]
        assert fit.infer_vectors("word23")["word23"] == pytest.approx(expected, rel=1e-4)

    def test_points_of_the_ball(self):
        embedding = bnglove.load(self.path("embedding"))
        assert (embedding.words, embedding.geometry) == (["root", "猫"], "poincare")
        assert embedding.vectors.tolist() == [[0.1, 0.2], [-0.5, 0.25]]

    def test_topic_embedding(self):
        embedding = bnglove.load(self.path("topics"))
        assert embedding.topic_words(0, 3) == ["word0", "word11", "word3"]
        expected = [1.275931, -0.159404, -0.886400, -0.931507]
        assert embedding.vector_in_context("word10", ["word1"]) == pytest.approx(expected, rel=1e-5)

    def test_checkpoint(self, tmp_path):
        path, rounds = shutil.copy(self.path("checkpoint"), tmp_path), []
        options = {"max_dims": 3, "max_clusters": 3, "callback": rounds.append}
        fit = bnglove.fit(bnglove.load(self.path("counts")), checkpoint=path, **options)
        assert len(fit.trace) > len(rounds) > 0
        assert fit.converged


class TestDamage:
    @pytest.fixture
    def path(self, made, tmp_path):
        made["Fit"].save(tmp_path / "saved")
        return tmp_path / "saved"

    @staticmethod
    def rewrite(path, name, change, compression=zipfile.ZIP_STORED):
        with zipfile.ZipFile(path) as archive:
            members = {member: archive.read(member) for member in archive.namelist()}
        members[name] = change(members[name])
        with zipfile.ZipFile(path, "w") as archive:
            for member, content in members.items():
                archive.writestr(member, content, compression if member == name else None)

    @staticmethod
    def npy(array):
        stream = io.BytesIO()
        np.save(stream, array)
        return stream.getvalue()

    def test_a_file_cut_anywhere(self, path):
        whole = path.read_bytes()
        for length in range(0, len(whole), 61):
            path.write_bytes(whole[:length])
            with pytest.raises(ValueError, match=r"saved.*(cut short|not a file that bnglove)"):
                bnglove.load(path)

    def test_a_changed_byte_is_noticed_or_harmless(self, made, path):
        whole, rng = path.read_bytes(), np.random.default_rng(0)
        n_refused = 0
        for place in [
            *rng.integers(len(whole), size=200),
            *range(len(whole) - 1200, len(whole), 3),
        ]:
            changed = bytearray(whole)
            changed[place] ^= int(rng.integers(1, 256))
            path.write_bytes(changed)
            try:
                loaded = bnglove.load(path)
            except ValueError:
                n_refused += 1
            else:
                assert described(loaded.model.counts) == described(made["Counts"])
                assert loaded._noise.of_documents is not None
                assert loaded.mean.tolist() == made["Fit"].mean.tolist()
        assert n_refused > 200

    @pytest.mark.parametrize(
        ("entries", "message"),
        [
            ({"dims": 10**12}, "mean.npy has shape"),
            ({"clusters": 0}, "clusters must be at least 1"),
            ({"dtype": "object"}, "dtype must be"),
            ({"anchors": 99}, "anchors must be at most"),
            ({"counts": []}, "counts is"),
        ],
    )
    def test_a_manifest_that_lies(self, path, entries, message):
        def change(text):
            manifest = json.loads(text)
            return json.dumps(manifest | {"content": manifest["content"] | entries})

        self.rewrite(path, "bnglove.json", change)
        with pytest.raises(ValueError, match=message):
            bnglove.load(path)

    def test_a_later_version(self, path):
        self.rewrite(path, "bnglove.json", lambda text: text.replace(b'n": 4', b'n": 99', 1))
        with pytest.raises(ValueError, match=r"version 99.*upgrade"):
            bnglove.load(path)

    def test_an_array_that_claims_terabytes(self, path):
        stream = io.BytesIO()
        header = {"descr": "<i8", "fortran_order": False, "shape": (10**13,)}
        np.lib.format.write_array_header_1_0(stream, header)
        self.rewrite(path, "counts/matrix/values.npy", lambda _: stream.getvalue())
        with pytest.raises(ValueError, match="claims shape"):
            bnglove.load(path)

    def test_a_compressed_member(self, path):
        self.rewrite(path, "mean.npy", lambda _: bytes(10**7), zipfile.ZIP_DEFLATED)
        with pytest.raises(ValueError, match="is compressed"):
            bnglove.load(path)

    @pytest.mark.parametrize("name", ["matrix/columns", "matrix/offsets"])
    def test_indices_out_of_range(self, path, name):
        self.rewrite(path, f"counts/{name}.npy", lambda old: self.npy(np.load(io.BytesIO(old)) + 9))
        with pytest.raises(ValueError, match="damaged"):
            bnglove.load(path)

    @pytest.mark.parametrize("name", ["codes", "sizes"])
    def test_folds_out_of_range(self, made, path, name):
        made["Counts"].save(path)
        member = f"folds/packed/{name}.npy"
        self.rewrite(path, member, lambda old: self.npy(np.load(io.BytesIO(old)) + 1024))
        with pytest.raises(ValueError, match=r"damaged|a packed row leaves"):
            bnglove.fit(bnglove.load(path))

    @pytest.mark.parametrize("factor", [0, 1e200])
    def test_standard_deviations_out_of_range(self, path, factor):
        self.rewrite(path, "sd.npy", lambda old: self.npy(np.load(io.BytesIO(old)) * factor))
        with pytest.raises(ValueError, match="standard deviation"):
            bnglove.load(path)

    def test_a_pickle_is_never_run(self, path, tmp_path):
        class Trap:
            def __reduce__(self):
                return (tmp_path / "ran").touch, ()

        self.rewrite(path, "mean.npy", lambda _: self.npy(np.array([Trap()])))
        with pytest.raises(ValueError, match="not object"):
            bnglove.load(path)
        path.write_bytes(pickle.dumps(Trap()))
        with pytest.raises(ValueError, match="not a file that bnglove saved"):
            bnglove.load(path)
        assert not (tmp_path / "ran").exists()


def test_a_write_that_is_killed_leaves_the_old_file(made, tmp_path):
    made["Counts"].save(tmp_path / "saved")
    program = f"""
        import os, numpy as np, bnglove
        np.lib.format.write_array_header_1_0 = lambda *_: os.kill(os.getpid(), 9)
        bnglove.Embedding([[1]], ["a"]).save({str(tmp_path / "saved")!r})
    """
    run_python(program, status=KILLED)
    if sys.platform == "linux":  # only there can a draft have no name
        assert [file.name for file in tmp_path.iterdir()] == ["saved"]
    assert described(bnglove.load(tmp_path / "saved")) == described(made["Counts"])


def test_a_write_that_fails_leaves_nothing(made, tmp_path):
    with pytest.raises(FileNotFoundError, match="its folder does not exist"):
        made["Counts"].save(tmp_path / "absent" / "saved")
    with pytest.raises(IsADirectoryError, match="it is a folder"):
        made["Counts"].save(tmp_path)
    embedding = bnglove.Embedding([[1]], ["a"])
    embedding.settings["mine"] = np.ones(3)
    with pytest.raises(TypeError, match="settings must be"):
        embedding.save(tmp_path / "saved")
    assert not list(tmp_path.iterdir())
