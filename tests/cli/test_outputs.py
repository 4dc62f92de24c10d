"""What the commands write: never over an input, in the format of its name, and inert."""

import os
import shutil
from pathlib import Path

import pandas as pd
import pytest

from bnglove.cli import main
from tests.cli.helpers import AS_TOKENS, run, run_json

AXIS = "axis my.fit --positive dog,pet --negative bank,loan"
WEAT = "weat my.fit -x dog,pet -y bank,loan -a fur,Cat -b cash,debt"


@pytest.mark.parametrize(
    "command",
    [
        "count text.txt --tokenize-like my.fit -o my.fit",
        "count text.txt --stop-words list.txt -o list.txt",
        "count text.txt -o linked.txt",
        "count *.counts -o my.counts",
        "count my.counts -o ./my.counts",
        "fit my.counts -o my.counts",
        "fit text.txt --tokenize-like my.fit -o my.fit",
        "fit text.txt --init my.fit -o my.fit",
        "fit text.txt --tokenize-like my.fit -o a --checkpoint my.fit",
        "fit text.txt --vocabulary list.txt -o a --checkpoint list.txt",
        "fit text.txt --tokenize-like my.fit -o a --report my.fit",
        "fit text.txt --pretrained model -o model/vectors.tsv",
        "infer my.vectors cats text.txt --tokenize-like my.fit -o my.fit",
        "infer my.fit @list.txt -o list.txt",
        "phrases text.txt --tokenize-like my.fit -o my.fit",
        "phrases text.txt --phrases list.txt -o list.txt",
        "differences text.txt --by file --fit my.fit -o my.fit",
        "trends text.txt --over file --explain @list.txt --report list.txt",
        f"{AXIS} text.txt --tokenize-like my.counts --plot my.counts",
        f"{AXIS} --words @list.txt -o list.txt",
        f"{WEAT} -b @list.txt --plot list.txt",
        "expand my.fit dog @list.txt -o list.txt",
        "export model/vectors.tsv --format projector -o model",
        "report my.fit --edges my.counts -o my.counts",
        "split my.counts -o a --test my.counts",
    ],
)
def test_no_input_is_replaced(command, write):
    write("dog\n", "list.txt")
    write("dog\t1\t2\n", "model/vectors.tsv")
    os.link("text.txt", "linked.txt")
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    assert "would replace" in run(*command.split()).stderr
    assert {path: path.read_bytes() for path in before} == before


def test_standard_input_is_not_replaced(monkeypatch, capsys):
    with Path("text.txt").open() as text, pytest.raises(SystemExit):  # noqa: PT012
        monkeypatch.setattr("sys.stdin", text)
        main(["count", "-", "-o", "text.txt"])
    assert "would replace" in capsys.readouterr().err


def test_a_command_may_be_run_again_among_its_own_texts():
    Path("texts").mkdir()
    shutil.copy("text.txt", "texts")
    for inputs in ("texts", "texts", "texts/*"):
        run_json("count", inputs, *AS_TOKENS, "-o", "texts/my.counts")


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("command", "name", "start"),
    [
        (AXIS, "a.PNG", b"\x89PNG"),
        (WEAT, "a.pdf", b"%PDF"),
        (f"{AXIS} text.txt", "a.svg", b"<?xml"),
        ("expand my.fit dog -n 3", "a.jpg", b"\xff\xd8"),
        (AXIS, "a.html.gz", b"\x1f\x8b"),
    ],
)
def test_a_plot_has_the_format_of_its_name(command, name, start):
    run_json(*command.split(), "--plot", name)
    assert Path(name).read_bytes().startswith(start)


@pytest.mark.parametrize(
    "command",
    [f"{AXIS} --plot a.docx", "report my.fit -o a.pdf", "fit text.txt -o a --report a.png"],
)
def test_a_page_never_has_another_formats_name(command):
    assert "end its name in .html" in run(*command.split()).stderr
    assert not list(Path().glob("a*"))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_columns_name_is_no_formula(documents):
    texts = [" ".join(each) for each in documents]
    pd.DataFrame({"text": texts, "=1+1": ["a", "b"] * 40}).to_csv("a.csv", index=False)
    run_json(*AXIS.split(), "a.csv", "--by", "=1+1", "-o", "s.csv")
    assert pd.read_csv("s.csv").columns[0] == "'=1+1"
