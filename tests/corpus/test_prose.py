import html
import random
import unicodedata

import pytest
from icu4py.breakers import WordBreaker

import bnglove
from bnglove import Tokenizer
from bnglove.corpus import layout, prose
from bnglove.corpus.documents import content_of


def by_icu(text):
    return [word for word in WordBreaker(text, "und") if any(map(str.isalnum, word))]


def test_the_scanner_finds_the_words_that_icu_does():
    # Several of each class of Word_Break, less those of the rules that docs/reading.md adds.
    characters = "abZéжאב19٣क\u093f\u0301\u200d\xad\u200e__..,,;:·''\"’״ - \r!😀\u200b"
    rng = random.Random(0)
    for _ in range(5000):
        text = "".join(rng.choices(characters, k=rng.randint(0, 12)))
        ours = prose.scanned(text.encode()).tokens()
        if "\u200d😀" not in text:  # ICU takes such an emoji into the word
            assert [word for word in ours if any(map(str.isalnum, word))] == by_icu(text), text


@pytest.mark.parametrize(
    "text",
    [
        "The U.S.A. spent $1,000.50, e.g. on rock'n'roll; it wasn't so-called art.",
        "El col·legi és a prop. EU:n jäsenet maksavat 1'000 euroa.",
        "Кто-то сказал: «п'ять м'ячів», т.е. много.",
        "Πού είναι ο ΟΗΕ; Σ'αγαπώ.",
        'צה"ל הודיע שהג\'ירפה של ד"ר כהן בבית־הספר.',
        "قَالَ الرَّئِيسُ: إنّ ١٢٣٫٥ مليونًا، تكفي؟",
        "من می\u200cخواهم کتاب\u200cها را بخوانم.",
        "मैं हिन्दी में लिखता हूँ। क्\u200dया आप १२३ पढ़ते हैं?",
        "நான் தமிழ் பேசுகிறேன். আমি বাংলায় কথা বলি।",
        "Ո՞վ է այնտեղ։ ሰላም፡ለዓለም። བོད་སྐད་ཡིག།",
        "TV를 3시간 봤다.정말 재밌다ㅋㅋ",
        "Tiếng Việt có dấu; Hawaiʻi, Oʻzbekiston.",
    ],
)
def test_sentences_in_many_scripts(text):
    expected = by_icu(unicodedata.normalize("NFC", text))
    assert Tokenizer(lowercase=False)(text) == expected
    assert Tokenizer(lowercase=False)(unicodedata.normalize("NFD", text)) == expected


SEEN = {
    "Q&amp;A it&#39;s<br/> https://t.co/AbC123": "q a it's",
    "caf&eacute; &#x4B;&#246;ln a&nbsp;b &amp;amp; AT&T R&notit; one&#10;two": (
        "café köln a b at t r notit one two"
    ),
    "one&lt;br /&gt;two &amp;lt;p&amp;gt;three": "one two three",
    '<P CLASS=x>One<a\nhref="a>b" download>self</a><a>too</a> <b>W</b>ord</P>': "oneself too word",
    "<!DOCTYPE html><style>p {top: 0}</style><!-- a <b> c -->Hi<script>if (a<b) c</script>": "hi",
    '<td nowrap class="a">x<sup>2</sup><speech id="3">y</speech>': "x 2 y",
    "if a<b and c>d, or x < y > z, I <3 <Parasite> <!-- open": (
        "if a b and c d or x y z i 3 parasite open"
    ),
    "see:http://a.b/c?d=e&f=g, (www.x.org) bit.ly/3x [it](https://ru.wiki.org/Москва) https://t…": (
        "see it"
    ),
    "Write to <first.last+x@my-site.co.uk>. pic.twitter.com/AbC Amazon.com Node.js/React and/or": (
        "write to amazon.com node.js react and or"
    ),
    "RT @_jo_: #MeToo#Now #1 C#m a@b": "rt @_jo_ #metoo #now 1 c m a b",
    "inter-\nnational inter- \r\n  national inter\xad\nnational inter\u2010\nnational": (
        "international international international international"
    ),
    "Anglo-\nSaxon EU-\nweit Ein-\nund Ausgang state-of-\nthe-art one -\ntwo 1-\n2": (
        "anglo saxon eu weit ein und ausgang state of the art one two 1 2"
    ),
    "İlk ilk İçin i\u0307lk ΟΔΟΣ": "ilk ilk için ilk οδος",
    "L'usine, qu’il d'Europe dell'Unione aujourd'hui o'clock c'mon y'all": (
        "l usine qu il d europe dell unione aujourd'hui o'clock c'mon y'all"
    ),
    "don’t don´t don`t don‘t мʼясо 'quoted' צה״ל": "don't don't don't don't м'ясо quoted צה\"ל",
    "ﬁnance co\xadop wo\u200erd a\u2060b a\u200bb كـــتاب": "finance coop word ab a b كتاب",
    "_very_ ___ snake_case «\u202fmot\u202f» CO₂ note¹": "very snake_case mot co₂ note",
    "\x1b[1;32mgreen\x1b[0m **bold**": "green bold",
    "the end.Then so:It Ph.D": "the end then so it ph.d",
}


@pytest.mark.parametrize(("text", "expected"), SEEN.items())
def test_the_words_that_a_reader_sees(text, expected):
    assert " ".join(Tokenizer()(text)) == expected
    assert list(bnglove.read_texts([text, html.escape(text)])) == [expected.split()] * 2


@pytest.mark.parametrize("kind", ["japanese", "korean", "chinese"])
def test_segmenters_see_no_markup_or_links(kind):
    assert Tokenizer(kind)("<p>caf&eacute;</p>https://t.co/a 日本 a@b.com") == ["café", "日本"]


@pytest.mark.parametrize("threads", [1, 3])
def test_words_do_not_depend_on_where_a_long_document_is_cut(monkeypatch, write, threads):
    monkeypatch.setattr(layout, "PIECE_LENGTH", 400)
    rng = random.Random(0)
    text = " ".join(rng.choices([each for each in SEEN if "open" not in each], k=1000))
    corpus = bnglove.read_corpus(write(text), unit="file", threads=threads)
    assert list(corpus) == [Tokenizer()(text)]


@pytest.mark.parametrize("piece_length", [30, 1000])
def test_a_word_broken_between_lines_that_are_documents(monkeypatch, write, piece_length):
    monkeypatch.setattr(layout, "PIECE_LENGTH", piece_length)
    path = write("an inter-\nnational, law\nends\n" * 20)
    expected = [["an", "international"], ["law"], ["ends"]] * 20
    assert list(bnglove.read_corpus(path)) == expected

    source = content_of(bnglove.read_corpus(path, lazy=True))
    parts = [bnglove.Corpus._of(part, {}, dict) for part in source.parts(7)]  # as for Dask
    assert [tokens for part in parts for tokens in part] == expected


def test_rows_of_a_table_are_never_joined(write):
    corpus = bnglove.read_corpus(write("text\nan inter-\nnational law\n", "a.csv"), column="text")
    assert list(corpus) == [["an", "inter"], ["national", "law"]]


def test_the_first_edition_reads_as_release_0_2_0_did():
    settings = {"tokenizer": "words", "lowercase": True, "stop_words": ["so-called", "a*"]}
    tokenizer = Tokenizer.from_settings(settings)
    text = "L’usine İlk U.S. so-called Q&amp;A<br> #tag www.x.org inter-\nnational 3월"
    expected = "l'usine i\u0307lk u s so called q amp a br tag www x org inter national 3월"
    corpus = bnglove.read_texts([text], tokenizer=tokenizer)
    assert list(corpus) == [expected.split()] == [Tokenizer.from_settings(corpus)(text)]
