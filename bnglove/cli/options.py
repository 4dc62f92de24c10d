"""Options that several commands share."""

from collections.abc import Callable
from typing import Any

import click
from click.core import ParameterSource

from bnglove.cli.commands import Heading
from bnglove.corpus.layout import FORMATS as TEXT_FORMATS
from bnglove.corpus.tokenizer import KINDS
from bnglove.embedding.geometry import GEOMETRIES
from bnglove.embedding.vector_files import UNICODE_ERRORS
from bnglove.io.tables.word_lists import read_word_list
from bnglove.vi.mean_field import SCALINGS

Decorator = Callable[[Any], Any]

COUNT_FORMATS = ("table", "stan-data", "glove-counts")
READY_FORMATS = (*COUNT_FORMATS, "edges")
MODEL_OPTIONS = ("pretrained_prompt", "pretrained_revision")
PRETRAINED = ("prior", "pretrained", *MODEL_OPTIONS)
POSITIVE = click.IntRange(min=1)


class _NumberOr(click.ParamType):  # type: ignore[type-arg]
    """A whole number, or one word."""

    def __init__(self, word: str) -> None:
        self.word = word
        self.name = f"N|{word}"

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return self.name

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value != self.word and not str(value).isdecimal():
            self.fail(f"{value!r} is neither a whole number nor {self.word!r}.", param, ctx)
        return value if value == self.word else int(value)


def together(*decorators: Decorator) -> Decorator:
    """Join options into one decorator, which lists them in this order."""

    def apply(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def under(heading: Heading, *decorators: Decorator) -> Decorator:
    """Join options into one decorator, and list them under a heading of the help."""

    def apply(command: Any) -> Any:
        n_earlier = len(getattr(command, "__click_params__", ()))
        command = together(*decorators)(command)
        for option in command.__click_params__[n_earlier:]:
            option.heading = heading
        return command

    return apply


def typed(options: dict[str, Any]) -> dict[str, Any]:
    """Keep the options that the user gave. The library has the defaults."""
    source_of = click.get_current_context().get_parameter_source
    return {
        name: value
        for name, value in options.items()
        if source_of(name) is ParameterSource.COMMANDLINE
    }


def listed_columns(text: str, flag: str, fewest: int) -> list[str] | list[int]:
    """Split the names or the numbers of two or three columns."""
    listed = [name.strip() for name in text.split(",")]
    if not fewest <= len(listed) <= 3:
        raise ValueError(f"{flag} takes {'two or ' * (fewest == 2)}three, with commas between")
    return list(map(int, listed)) if all(map(str.isdecimal, listed)) else listed


def listed_words(typed: str) -> list[str]:
    """Split words at commas, or read them from the file that follows an @."""
    if typed.startswith("@") and "," not in typed:
        return read_word_list(typed[1:], may_have_spaces=True)
    return [word.strip() for word in typed.replace("、", ",").split(",") if word.strip()]


def listed_entries(typed: str) -> list[str | dict[str, list[str]]]:
    """Split words as `listed_words` does. One such as kin=aunt*|uncle* is a concept."""
    return list(map(as_entry, listed_words(typed)))


def as_entry(typed: str) -> str | dict[str, list[str]]:
    """Return a concept if one was typed, and otherwise the word."""
    name, _, members = typed.partition("=")
    is_concept = name.strip() and ("|" in members or "*" in members)
    return {name.strip(): [each.strip() for each in members.split("|")]} if is_concept else typed


def _periods(ctx: click.Context, param: click.Parameter, typed: str | None) -> Any:
    """Return a name, a width or a list of breaks. A lone break is a date, or ends in a comma."""
    if typed is None or typed.isalpha():
        return typed
    if typed.replace(".", "", 1).isdecimal():
        return float(typed)
    return [each.strip() for each in typed.split(",") if each.strip()]


def as_flag(name: str, value: object = None) -> str:
    """Return how an option is typed."""
    return ("--no-" if value is False else "--") + name.replace("_", "-")


def output_option(description: str) -> Decorator:
    """Return a required -o."""
    return click.option(
        "-o", "--output", required=True, metavar="PATH", callback=_not_a_dash, help=description
    )


def _not_a_dash(ctx: click.Context, param: click.Parameter, value: str) -> str:
    if value == "-":
        raise click.BadParameter("give the name of a file; export can also write to /dev/stdout.")
    return value


def number_option(flag: str, description: str) -> Decorator:
    """Return an option that takes a whole number, which the library checks."""
    return click.option(flag, type=int, metavar="N", help=description)


threads_option = under(
    Heading.RUNNING,
    click.option(
        "--threads", type=POSITIVE, metavar="N", help="Threads to use.  [default: all cores]"
    ),
)
scheduler_option = under(
    Heading.RUNNING,
    click.option(
        "--scheduler", metavar="ADDRESS", help="Work on a Dask cluster, as at tcp://HOST:8786."
    ),
)
seed_option = under(
    Heading.RUNNING,
    click.option(
        "--seed",
        type=click.IntRange(min=0),
        default=0,
        metavar="N",
        help="Random seed.  [default: 0]",
    ),
)
json_option = under(
    Heading.RESULTS,
    click.option("--json", "as_json", is_flag=True, help="Print the result as JSON."),
)
progress_option = under(
    Heading.RUNNING,
    click.option(
        "--progress/--no-progress",
        default=None,
        help="Show progress on standard error.  [default: on a terminal]",
    ),
)
periods_option = click.option(
    "--periods",
    metavar="PERIODS",
    callback=_periods,
    help="Compare periods: month, quarter, year, decade, a width such as 20, or the times at which "
    "they start, as in '1870,1900' or '1900,' or 2022-02-24.",
)
encoding_option = click.option(
    "--encoding",
    default="utf-8",
    metavar="NAME",
    help="Of the text that is read, such as cp932 or latin-1.  [default: utf-8]",
)
scaling_option = under(
    Heading.RESULTS,
    click.option(
        "--scaling", type=click.Choice(list(SCALINGS)), help="Of a fit's vectors.  [default: raw]"
    ),
)

pairs_option = under(
    Heading.SCORING,
    click.option(
        "--pairs", multiple=True, metavar="FILE", help="Judged pairs of words. Repeatable."
    ),
)
analogies_option = under(
    Heading.SCORING,
    click.option(
        "--analogies", multiple=True, metavar="FILE", help="Questions of four words. Repeatable."
    ),
)
case_option = under(
    Heading.SCORING, click.option("--case-sensitive", is_flag=True, help="Tell Cat from cat.")
)
weights_option = under(
    Heading.COUNTING,
    click.option(
        "--weights",
        type=click.Choice(["flat", "harmonic"]),
        help="A pair adds 1, or 1 / distance. The Bayesian model needs flat.  "
        "[default: flat in count, else suited to the text]",
    ),
)
folds_option = under(
    Heading.RESULTS,
    click.option(
        "--folds/--no-folds",
        default=None,
        help="Keep what calibrates a later fit. It can double the file.  [default: keep, except "
        "in a fit that has converged]",
    ),
)
limit_options = under(
    Heading.BAYESIAN,
    number_option("--max-dims", "A limit on the Bayesian model's dimensions.  [default: 200]"),
    number_option("--max-clusters", "A limit on its clusters.  [default: 1000]"),
)

# FILE, as a saved file or as vectors from elsewhere
file_options = under(
    Heading.VECTOR_FILES,
    click.argument("file"),
    click.option(
        "--binary-file/--text-file",
        "binary",
        default=None,
        help="Which of word2vec's formats FILE is in.  [default: binary if it ends in .bin]",
    ),
    click.option(
        "--geometry",
        type=click.Choice(list(GEOMETRIES)),
        help="Of vectors in those formats, which do not keep it.  [default: cosine]",
    ),
    encoding_option,
    click.option(
        "--unicode-errors",
        type=click.Choice(UNICODE_ERRORS),
        help="What to do with the bytes of a word that do not decode.",
    ),
)

table_options = under(
    Heading.TABLES,
    click.option(
        "--sheet", metavar="NAME", help="Of a workbook.  [default: the first with a table]"
    ),
    click.option(
        "--decimal",
        type=click.Choice([".", ","]),
        help="The mark before the decimals.  [default: as each column shows]",
    ),
)
pair_columns_option = under(
    Heading.TABLES,
    click.option(
        "--pair-columns",
        metavar="A,B,N",
        help="Of two words and their number: names, or numbers from 0.  [default: by the header]",
    ),
)

_layout_options = under(
    Heading.READING,
    encoding_option,
    click.option(
        "--column", metavar="NAME", help="Of a table's text.  [default: the only column of prose]"
    ),
    click.option(
        "--unit",
        type=click.Choice(["line", "file"]),
        help="What a document is in plain text.  [default: line]",
    ),
    click.option(
        "--skip-lines",
        type=_NumberOr("header"),
        help="Lines to pass over in each file; header means up to the first empty line.",
    ),
    number_option("--header-rows", "Of a table whose names are followed by units or questions."),
)
_choosing_options = under(
    Heading.CHOOSING,
    click.option("--include", multiple=True, metavar="PATTERN", help="Read only these names."),
    click.option("--exclude", multiple=True, metavar="PATTERN", help="Pass over these names."),
    click.option(
        "--where",
        multiple=True,
        metavar="CONDITION",
        help="Keep the documents that meet it, such as 'year>=1946' or 'party=Whig'. Repeatable.",
    ),
    click.option("--drop-copies", is_flag=True, help="Read only the first of identical documents."),
    click.option(
        "--name-pattern",
        metavar="PATTERN",
        help="Take metadata from the names of files, as in '{year}-{speaker}.txt'.",
    ),
    click.option(
        "--dayfirst/--monthfirst",
        default=None,
        help="The order in a date such as 01/02/2021.  [default: as the column shows]",
    ),
    click.option("--yearfirst", is_flag=True, help="A date such as 21/03/15 starts with the year."),
)
_tokenizing_options = under(
    Heading.TOKENIZING,
    click.option(
        "--language",
        metavar="NAME",
        help="Such as german or de. Gives its tokenizer, base forms and stop words.",
    ),
    click.option(
        "--tokenizer",
        type=click.Choice(KINDS),
        metavar="KIND",
        help=f"One of {', '.join(KINDS)}. Text that is already tokenised needs whitespace.  "
        "[default: words, or the language's]",
    ),
    click.option(
        "--lowercase/--no-lowercase",
        default=None,
        help="Put words in lower case.  [default: except with whitespace]",
    ),
    click.option("--nfkc", is_flag=True, help="Unify full-width and half-width forms."),
    click.option("--stop-words", metavar="FILE", help="Words to drop, one a line, in UTF-8."),
    click.option("--keep-stop-words", is_flag=True, help="Do not drop the language's stop words."),
    click.option(
        "--pos",
        multiple=True,
        metavar="TAG",
        help="Keep this part of speech: noun, verb, adjective, adverb, or a tag. Repeatable.",
    ),
    click.option(
        "--base-forms/--no-base-forms",
        default=None,
        help="Give words their dictionary forms.  [default: with --language]",
    ),
    click.option(
        "--user-words", metavar="FILE", help="Words to keep whole in Japanese, Korean or Chinese."
    ),
    click.option("--phrases", metavar="FILE", help="Phrases to join into tokens, one a line."),
    click.option("--find-phrases", is_flag=True, help="Find phrases in the text, and join them."),
    click.option("--edition", type=int, help="Of the rules for words: 1 or 2.  [default: 2]"),
    click.option(
        "--tokenize-like",
        metavar="FILE",
        help="Tokenise as for these saved counts, fit or vectors.",
    ),
)
_document_options = together(_layout_options, _choosing_options, _tokenizing_options)

# For commands that read only text.
text_options = together(
    under(
        Heading.READING,
        click.option("--format", type=click.Choice(TEXT_FORMATS), help="[default: by the ending]"),
    ),
    _document_options,
    table_options,
)

# For commands that also take counts or edges. The options of edges include `table_options`.
reading_options = together(
    under(
        Heading.READING,
        click.option(
            "--format",
            type=click.Choice(TEXT_FORMATS + READY_FORMATS),
            metavar="FORMAT",
            help=f"Documents: {', '.join(TEXT_FORMATS)}. "
            f"Ready counts: {', '.join(READY_FORMATS)}.  "
            "[default: by each file's ending]",
        ),
    ),
    _document_options,
    pair_columns_option,
)


def _one_or_several(ctx: click.Context, param: click.Parameter, names: tuple[str, ...]) -> Any:
    return list(names) if len(names) > 1 else next(iter(names), None)


independent_option = click.option(
    "--independent",
    multiple=True,
    metavar="NAME",
    callback=_one_or_several,
    help="A column, such as the speaker, whose documents are one piece of evidence. Repeatable. "
    "The value document lets each document stand alone.  [default: the units are found]",
)

counting_options = under(
    Heading.COUNTING,
    independent_option,
    click.option(
        "--window",
        type=_NumberOr("document"),
        help="The greatest distance within a pair.  [default: 5 in count, else suited to the text]",
    ),
    number_option("--min-count", "Keep words with this many tokens.  [default: 5]"),
    number_option("--min-docfreq", "Keep words in this many documents.  [default: 1]"),
    number_option("--max-words", "Keep this many of the most frequent words."),
    click.option("--vocabulary", metavar="FILE", help="The words to keep, one a line, in UTF-8."),
    click.option("--keep-gaps", is_flag=True, help="Let dropped tokens keep their places."),
    click.option(
        "--binary/--no-binary",
        default=None,
        help="Count a pair at most once in a document.  "
        "[default: no in count, else suited to the text]",
    ),
    click.option(
        "--subsample",
        type=float,
        metavar="T",
        help="Thin frequent words; 0 is off.  [default: off in count, else suited to the text]",
    ),
    click.option(
        "--memory",
        metavar="SIZE",
        help="What counting may use; the rest goes to the temporary folder.  [default: 4GB]",
    ),
)


pretrained_options = under(
    Heading.PRIORS,
    click.option(
        "--prior",
        metavar="FILE",
        help="Pretrained vectors: a saved file, or one in the format of word2vec or GloVe.",
    ),
    click.option(
        "--pretrained",
        metavar="MODEL",
        help="Make those vectors with this Hugging Face model, which is downloaded.",
    ),
    click.option(
        "--pretrained-prompt", metavar="TEXT", help="Put this before each word, as in 'query: '."
    ),
    click.option(
        "--pretrained-revision", metavar="NAME", help="The model's commit, branch or tag."
    ),
)
prior_options = under(
    Heading.PRIORS,
    click.option(
        "--subwords", is_flag=True, help="Let words that are spelled alike share evidence."
    ),
    pretrained_options,
)


def topn_option(default: int, description: str) -> Decorator:
    """Return -n, the length of a printed list."""
    shown = f"{description}  [default: {default}]"
    return click.option("-n", "--topn", type=POSITIVE, default=default, metavar="N", help=shown)
