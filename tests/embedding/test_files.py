import struct
import tracemalloc
import zipfile

import numpy as np
import pandas as pd
import pytest
from google.protobuf import text_format
from tensorboard.plugins.projector import ProjectorConfig
from tensorboard.plugins.projector.projector_plugin import _read_tensor_tsv_file

import bnglove
from bnglove import Embedding
from bnglove.embedding import vector_files

FORMS = [
    ("a.txt.gz", False, True),
    ("a.txt", False, False),
    ("a.bin", True, True),
    ("a.bin.bz2", True, True),
]


def assert_same(embedding, words, vectors):
    assert list(words) == embedding.words
    np.testing.assert_array_equal(vectors, embedding.vectors, strict=True)


@pytest.mark.parametrize(("name", "binary", "header"), FORMS)
# gensim leaves a file with no header open.
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_gensim_reads_ours_and_we_read_its(
    gensim, embedding, tmp_path, monkeypatch, name, binary, header
):
    monkeypatch.setattr(vector_files, "_BYTES_AT_A_TIME", 7)
    monkeypatch.setattr(vector_files, "_NUMBERS_AT_A_TIME", 20)
    path = str(tmp_path / name)
    embedding.save_word2vec_format(path, binary=binary, write_header=header)
    ours = Embedding.load_word2vec_format(path, binary=binary)
    assert_same(embedding, ours.words, ours.vectors)
    theirs = gensim.models.KeyedVectors.load_word2vec_format(
        path, binary=binary, no_header=not header
    )
    assert_same(embedding, theirs.index_to_key, theirs.vectors)

    theirs.save_word2vec_format(path, binary=binary, write_header=header)
    ours = Embedding.load_word2vec_format(path, binary=binary)
    assert_same(embedding, ours.words, ours.vectors)
    assert Embedding.load_word2vec_format(path, binary=binary, limit=2).words == ["w0", "w1"]


def test_keyed_vectors(gensim, embedding):
    again = Embedding.from_gensim(embedding.to_gensim())
    assert_same(embedding, again.words, again.vectors)
    model = gensim.models.Word2Vec([["a", "b", "a"]], min_count=1, vector_size=3, workers=1)
    assert_same(Embedding.from_gensim(model), ["a", "b"], model.wv.vectors)


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff2 2\r\na 1 2 \r\n\r\n7 3e0 -4.0\r\n",
        "a\t1\t2\n7   3   -4",
    ],
)
def test_untidy_text(write, content):
    found = Embedding.load_word2vec_format(write(content))
    assert (found.words, found.vectors.tolist()) == (["a", "7"], [[1, 2], [3, -4]])


def test_words_with_spaces_and_repeats_as_in_published_files(write):
    with pytest.warns(UserWarning, match="repeats 1 word"):
        found = Embedding.load_word2vec_format(write("a 1 2\n. . . 3 4\na 5 6\n"))
    assert (found.words, found.vectors.tolist()) == (["a", ". . ."], [[1, 2], [3, 4]])


def test_a_word_cut_inside_a_character(write):
    with pytest.warns(UserWarning, match="not utf-8"):
        found = Embedding.load_word2vec_format(write(b"1 1\na\xe7 \0\0\0\0"), binary=True)
    assert found.words == ["a\\xe7"]


@pytest.mark.parametrize(
    ("content", "binary", "message"),
    [
        ("", False, "is empty"),
        ("some plain text\n", False, "line 1"),
        ("3 2\na 1 2\nb 3 4\n", False, "cut short"),
        ("1 2\na 1 2\nb 3 4\n", False, "correct the first line"),
        ("a 1 2\nb 3\n", False, "line 2"),
        ("a 1 2\nb 3 4 5\n", False, "line 2"),
        ("a 1 2\nb 3 4\nc 5,5 6\n", False, "line 3.*decimal point"),
        ("a 1 2\nb nan 4\n", False, "'b' is not finite"),
        ("a 1 2\nb 1e60 4\n", False, "'b' is not finite"),
        (f"{10**17} 300\n", False, "cut short"),
        (f"{10**17} 300\n", True, "cut short"),
        (f"1 {10**17}\n", True, "the limit is"),
        (b"1 2\na " + struct.pack("<2f", 1, 2), False, "binary=True"),
        (b"1 2\na " + struct.pack("<f", 1), True, "cut short"),
        ("1 4\na 0.123456 0.234567 0.345678 0.456789\n", True, "binary=False"),
        ("a 1 2\n", True, "not in word2vec's binary format"),
    ],
)
def test_faults_are_named(write, content, binary, message):
    with pytest.raises(ValueError, match=message):
        Embedding.load_word2vec_format(write(content), binary=binary)


@pytest.mark.parametrize("word", ["my name", "a\nb", ""])
def test_a_word_that_does_not_fit_is_refused_before_writing(write, word):
    path = write("old")
    with pytest.raises(ValueError, match="cannot hold the word"):
        Embedding([[1]], [word]).save_word2vec_format(path)
    assert path.read_text(encoding="utf-8") == "old"


def test_tensorboard_reads_the_projector_files(embedding, tmp_path):
    folder = tmp_path / "logs"
    embedding.save_projector(folder)
    config = text_format.Parse(
        (folder / "projector_config.pbtxt").read_text(encoding="utf-8"), ProjectorConfig()
    )
    (entry,) = config.embeddings
    labels = (folder / entry.metadata_path).read_text(encoding="utf-8").split("\n")[:-1]
    assert_same(embedding, labels, _read_tensor_tsv_file(str(folder / entry.tensor_path)))

    embedding.save_projector(folder, metadata={"rank": range(len(embedding))})
    assert (folder / "metadata.tsv").read_bytes().startswith(b"word\trank\nw0\t0\n")
    table = pd.DataFrame({"rank": range(len(embedding))}, embedding.words)
    embedding.save_projector(folder, metadata=table[::-1])
    assert (folder / "metadata.tsv").read_bytes().startswith(b"word\trank\nw0\t0\n")
    with pytest.raises(ValueError, match="cannot hold"):
        Embedding([[1]], ["a\tb"]).save_projector(folder)


def test_what_glove_really_writes(write):
    """A corpus's byte-order mark stays in a word, and the header does not count <unk>."""
    path = write("\ufeff2 1\nthe 1\n\ufeffthe 2\n<unk> 3\n")
    assert bnglove.Embedding.load_word2vec_format(path).words == ["the", "\ufeffthe", "<unk>"]


@pytest.mark.parametrize("line_break", [b"", b"\n"])
@pytest.mark.parametrize("odd_word", [b" ", b"new york"])
def test_a_binary_word_with_a_space_never_shifts_the_rest(write, line_break, odd_word):
    rows = (w + b" " + struct.pack("<2f", 1, 2) + line_break for w in (b"cat", odd_word, b"dog"))
    with pytest.raises(ValueError, match=r"entry [23]: .*may hold a space"):
        Embedding.load_word2vec_format(write(b"3 2\n" + b"".join(rows)), binary=True)


def test_a_word_that_was_cut_inside_a_character(gensim, write):
    path = write("3 1\n猫 1\n".encode() + "犬".encode()[:2] + " 2\n鳥 3\n".encode())
    with pytest.raises(ValueError, match=r"line 3.*unicode_errors='replace'"):
        Embedding.load_word2vec_format(path)
    theirs = gensim.models.KeyedVectors.load_word2vec_format(path, unicode_errors="replace")
    ours = Embedding.load_word2vec_format(path, unicode_errors="replace")
    assert ours.words == theirs.index_to_key == ["猫", "\ufffd", "鳥"]


def test_words_with_tabs_and_carriage_returns_are_gensims(gensim, write):
    path = write("4 2\na\rb 1 2\nc\td 3 4\n\t 5 6\n\r 7 8\n")
    theirs, ours = (
        gensim.models.KeyedVectors.load_word2vec_format(path),
        Embedding.load_word2vec_format(path),
    )
    assert ours.words == theirs.index_to_key == ["a\rb", "c\td", "\t", "\r"]
    np.testing.assert_array_equal(ours.vectors, theirs.vectors)
    assert Embedding.load_word2vec_format(write("a 1 2\rb 3 4\r")).words == ["a", "b"]


def test_what_fasttext_publishes(gensim, tmp_path):
    model = gensim.models.FastText([["cat", "dog"]], min_count=1, vector_size=4, bucket=10)
    model.wv.save_word2vec_format(tmp_path / "a.vec")
    with zipfile.ZipFile(tmp_path / "a.vec.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(tmp_path / "a.vec", "a.vec")
    assert Embedding.load_word2vec_format(tmp_path / "a.vec.zip").words == model.wv.index_to_key

    gensim.models.fasttext.save_facebook_model(model, str(tmp_path / "a.bin"))
    for binary in (False, True):
        with pytest.raises(ValueError, match=r"fastText model.*\.vec.*load_facebook_vectors"):
            Embedding.load_word2vec_format(tmp_path / "a.bin", binary=binary)


def test_gensims_integer_keys_and_empty_slots(gensim):
    keyed = gensim.models.KeyedVectors(2, count=4)
    keyed.add_vector(7, [1, 2])
    keyed.add_vector("a", [3, 4])
    embedding = Embedding.from_gensim(keyed)
    assert (embedding.words, embedding.vectors.tolist()) == (["7", "a"], [[1, 2], [3, 4]])
    with pytest.warns(UserWarning, match="gensim ranks by cosine"):
        Embedding(embedding.vectors, embedding.words, geometry="euclidean").to_gensim()


@pytest.mark.parametrize(
    "text",
    [
        '"cat" 0.5 1\n"6\\"" 2 3\n"new york" 4 5\n',
        '"V1" "V2"\n"cat" 0.5 1\n"6\\"" 2 3\n"new york" 4 5\n',
        '"word"\t"1"\t"2"\r\n"cat"\t0.5\t1\r\n"6"""\t2\t3\r\n"new york"\t4\t5\r\n',
        '"word" "X1" "X2"\n"1" "cat" 0.5 1\n"2" "6\\"" 2 3\n"3" "new york" 4 5\n',
        '3 2\n"cat" 0.5 1\n"6\\"" 2 3\n"new york" 4 5\n',
        'cat 0.5 1\n6" 2 3\n"new york" 4 5\n',
        'V1 V2\ncat 0.5 1\n6" 2 3\nnew york 4 5\n',
    ],
)
def test_the_tables_that_r_writes(write, text):
    embedding = Embedding.load_word2vec_format(write(text))
    assert embedding.words == ["cat", '6"', "new york"]
    assert embedding.vectors.tolist() == [[0.5, 1], [2, 3], [4, 5]]


def test_quotes_and_first_rows_that_are_data(write):
    assert Embedding.load_word2vec_format(write('"cat" 1 2\ncat 3 4\n')).words == ['"cat"', "cat"]
    for header in ("word 0 1 2 3", " 0 1 2 3"):  # pandas'
        assert Embedding.load_word2vec_format(write(f"{header}\ncat .5 1 2 3\n")).words == ["cat"]
    with pytest.raises(ValueError, match="line 1"):
        Embedding.load_word2vec_format(write("cat NA NA\ndog 1 2\n"))


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("words", [["cat", "", "dog"], ["", "\xa0", "\u3000"]])
def test_an_empty_word_is_read_as_gensim_reads_it(gensim, tmp_path, binary, words):
    keyed, path = gensim.models.KeyedVectors(2), str(tmp_path / "a")
    keyed.add_vectors(words, np.array([[0.1, 0.2], [0.5, 0.6], [0.3, 0.4]], "f4"))
    keyed.save_word2vec_format(path, binary=binary)
    ours = Embedding.load_word2vec_format(path, binary=binary)
    assert (ours.words, ours.vectors.tolist()) == (words, keyed.vectors.tolist())


@pytest.mark.parametrize("geometry", ["cosine", "euclidean", "poincare"])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_queries_make_no_copy_of_mapped_vectors(tmp_path, geometry, dtype):
    vectors = np.random.default_rng(0).random((60_000, 100), dtype) / 20
    vectors[5] = 0
    held = Embedding(vectors, [f"w{n}" for n in range(len(vectors))], geometry=geometry)
    held.save(tmp_path / "a")
    mapped = bnglove.load(tmp_path / "a", mmap=True)

    tracemalloc.start()
    answers = [mapped.most_similar("w1"), mapped.similarity("w1", "w2"), mapped.rank("w1", "w2")]
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < vectors.nbytes / 2
    assert answers == [held.most_similar("w1"), held.similarity("w1", "w2"), held.rank("w1", "w2")]
    many = mapped.most_similar_batch(mapped.words[:40])
    assert list(dict(many[1])) == list(dict(answers[0]))
