"""Dialects of files with a token on each row. Unless a test says otherwise, each spells `EXPECTED`."""

import pytest

from nerlift.errors import NerliftError
from nerlift.formats.reading import ReadOptions, iter_records, read_records

EXPECTED = [("Ana Lund sang in Oslo", [("Ana Lund", "PER"), ("Oslo", "LOC")]), ("# 1 fan", [])]
SENTENCES = [
    [("Ana", "B-PER"), ("Lund", "I-PER"), ("sang", "O"), ("in", "O"), ("Oslo", "B-LOC")],
    [("#", "O"), ("1", "O"), ("fan", "O")],
]
NUMBERS = {"O": 0, "B-PER": 1, "I-PER": 2, "B-LOC": 3}


def spell(row, top="", before="", after="\n", tag=str):
    text, running = top, 0
    for s, sentence in enumerate(SENTENCES, 1):
        text += before.format(s=s)
        for i, (word, label) in enumerate(sentence, 1):
            text += row.format(w=word, t=tag(label), i=i, s=s, n=running, first=s if i == 1 else "") + "\n"
            running += 1
        text += after
    return text


@pytest.fixture
def records(tmp_path):
    def read(name, text, **options):
        (tmp_path / name).write_bytes(text.encode())
        return read_records(tmp_path / name, ReadOptions(**options))

    return read


def summary(records):
    return [(record.text, [(entity.text, entity.label) for entity in record.entities]) for record in records]


DIALECTS = {
    "germeval.tsv": spell("{i}\t{w}\t{t}\tO", before="#\thttp://example.org/{s}\t[2009-10-17]\n"),
    "inner-first.conll": spell("{w}\tO\t{t}"),
    "label-studio.conll": spell("{w} -X- _ {t}", top="-DOCSTART- -X- O\n"),
    "plus.conllup": spell(
        "{i}\t{w}\t{w}\tNOUN\t{t}",
        top="# global.columns = ID FORM LEMMA UPOS CORPUS:NE\n",
        before="# sent_id = {s}\n# text = Plan O\n",
        tag=lambda tag: tag.replace("O", "_") if tag == "O" else tag,
    ),
    "misc.conllu": spell(
        "{i}\t{w}\t{w}\tNOUN\t_\t_\t0\troot\t_\t{t}",
        before="1-2\tAnaLund\t_\t_\t_\t_\t_\t_\t_\t_\n",
        tag=lambda tag: "SpaceAfter=No" if tag == "O" else f"SpaceAfter=No|NER={tag}",
    ),
    "stanford.tsv": spell("{w}\t{t}", tag=lambda tag: tag.split("-")[-1]),
    "underscores.txt": spell("{w} {t}", tag=lambda tag: tag.replace("-", "_")),
    "suffixes.txt": spell("{i}\t{w}\t{t}", tag=lambda tag: "-" if tag == "O" else f"{tag[2:]}_{tag[0]}"),
    "tabs-to-align.txt": spell("{w}\t{t}").replace("in\t", "in\t\t").replace("Ana\t", "Ana\t\t\t"),
    "tabs-and-spaces.txt": spell("{w}\t{t}").replace("sang\t", "sang  "),
    "spaces-and-tabs.txt": spell("{w} {t}").replace("sang ", "sang\t"),
    "trailing-tabs.txt": spell("{w} \t{t}\t\t"),
    "indented.txt": spell("  {w} {t}"),
    "old-mac.txt": spell("{w}\t{t}").replace("\n", "\r"),
    "comments.conll": spell("{w} {t}", top="# exported today\n#\n# batch\n", before="# id = {s}\n"),
    "tabbed-comments.conll": spell("{w}\t{t}", before="# id 5\tdomain=en\n# two words\n"),
    "tag-first-spaces.txt": spell("{t} {w}"),
    "offsets.tsv": spell("{w}\t{n}\t{n}\t{t}"),
    "no-gaps-numbered.txt": spell("{i}\t{w}\t{t}", after=""),
    "no-gaps-ids.txt": spell("s{s}\t{w}\t{t}", after=""),
    "headerless.csv": spell("{w},{t}", after=",\n"),
    "headerless-ids.csv": spell("{s};{w};{t}", after=""),
    "pandas.csv": spell("{n},{s},{w},{t}", top=",sentence_id,words,labels\n", after=""),
    "pandas-plain-id.csv": spell("{s},{w},{t}", top="id,word,tag\n", after=""),
    "first-row.csv": spell("{first},{w},{t}\n,,", top="Sentence #,Word,Tag\n", after=""),
    "reordered.csv": spell("{t},seen,{w},{s}", top=" TAG ,Notes,Token,Sentence ID\n", after=""),
    "german.csv": spell("{s};{w};{t}", top="sep=;\nSatz;Wort;Etikett\n", after=""),
    "joined.csv": spell("{w},{t}", before="word,tag\n", after=""),
    "quoted.csv": spell('"{w}", "{t}"', top='"word", "tag"\n'),
    "quoted.tsv": spell('"{w}"\t"{t}"', top='"word"\t"tag"\n'),
    "pipes.csv": spell("{w}|{t}", top="word|tag\n"),
    "tabs.csv": spell("{w}\t{t}", top="word\ttag\n"),
    "spaces.csv": spell("{w} {t}"),
    "commas.txt": spell("{s},{w},{t}", top="sentence,word,tag\n", after=""),
    "blank-for-o.csv": spell("{w},{t}", top="word,tag\n", tag=lambda tag: "" if tag == "O" else tag),
    "tag-is-pos.csv": spell("{w},NN,{t}", top="text,tag,ner\n"),
    "reversed.csv": spell("{t},NN,{w},s {s}", top="Tag,POS,Word,Sentence #\n", after=""),
    "commas.tsv": spell("{w},{t}", top="word,tag\n"),
    "text-blank-for-o.csv": spell("{w},{t}", top="text,label\n", tag=lambda tag: "" if tag == "O" else tag),
    "header.conll": spell("{w} {t}", top="word tag\n"),
}


@pytest.mark.parametrize("name", DIALECTS)
def test_dialect(records, name):
    assert summary(records(name, DIALECTS[name])) == EXPECTED


@pytest.mark.parametrize("name", DIALECTS)
def test_dialect_without_its_labels(tmp_path, name):
    (tmp_path / name).write_bytes(DIALECTS[name].encode())
    assert summary(iter_records(tmp_path / name)) == [(text, []) for text, _ in EXPECTED]


def test_two_tag_columns_take_the_outer_and_say_so(records, caplog):
    text = "Bank\tO\tB-ORG\nof\tO\tI-ORG\nNorway\tB-LOC\tI-ORG\n"
    assert summary(records("a.tsv", text)) == [("Bank of Norway", [("Bank of Norway", "ORG")])]
    assert "took column 3, the outer one" in caplog.text
    assert summary(records("a.tsv", text, tag_column=2)) == [("Bank of Norway", [("Norway", "LOC")])]


def test_pos_chunk_and_documents_are_kept(records):
    text = "Ana ana NNP B-NP B-PER\nsang sing VBD B-VP O\n\n-DOCSTART- O\n\nHi hi UH B-INTJ O\n"
    first, second = records("a.txt", text)
    assert first.columns == {"pos": ("NNP", "VBD"), "chunk": ("B-NP", "B-VP")}
    assert [(each.document, each.line) for each in (first, second)] == [("1", 1), ("2", 6)]


def test_numbered_tags_need_names(records):
    text = spell("{w}\t{t}", tag=NUMBERS.get)
    assert summary(records("a.txt", text, tag_names=",".join(NUMBERS))) == EXPECTED
    assert records("a.tsv", "Ana\t1\ntext\t0\n", tag_names="O,B-PER")[0].tokens == ("Ana", "text")
    with pytest.raises(NerliftError, match=r"line 1: .*--tag-names"):
        records("a.txt", text)


def test_options_name_unfamiliar_columns(records):
    text = spell("{t},x,{w},{s}", top="kk,ll,mm,nn\n", after="")
    assert (
        summary(records("a.csv", text, token_column="mm", tag_column="kk", sentence_column="nn")) == EXPECTED
    )
    assert summary(records("a.csv", text, token_column="3", tag_column=1, sentence_column=4)) == EXPECTED
    with pytest.raises(NerliftError, match="no column 'z'"):
        records("a.csv", text, tag_column="z")


@pytest.mark.parametrize(
    ("name", "text", "tokens"),
    [
        ("a.tsv", '"\tO\n"Hi"\tB-PER\n"\tO\n', ('"', '"Hi"', '"')),
        ("a.tsv", '"Hi"\tB-PER\nyou\tO\n', ('"Hi"', "you")),
        ("a.tsv", '""""\tO\n"3,5"\tO\nAna\tB-PER\n', ('"', "3,5", "Ana")),
        ("a.txt", 'word\ttag\n""""\tO\nAna\tB-PER\n', ('"', "Ana")),
        ("a.conll", '""""\tO\nAna\tB-PER\n', ('""""', "Ana")),
        ("a.csv", "word,tag\n,,O\n3,5,O\nNA,B-LOC\n007,O\n", (",", "3,5", "NA", "007")),
        ("a.txt", "New York B-LOC\nis O\n10\xa0000 O\n", ("New York", "is", "10\xa0000")),
        ("a.txt", "#a=b\tO\n#\tO\n##ing\tO\n#Oslo\tB-LOC\n", ("#a=b", "#", "##ing", "#Oslo")),
        ("a.txt", "#Oslo LOC\nis O\n# O\n", ("#Oslo", "is", "#")),
        ("a.txt", "O\tB-PER\n", ("O",)),
        ("a.tsv", "Data\tORG\nCorp\tORG\nwon\tO\n", ("Data", "Corp", "won")),
        ("a.conll", "Word\tPRODUCT\nwon\tO\n", ("Word", "won")),
        ("a.txt", "word\tO\ntag\tO\n", ("word", "tag")),
        ("a.txt", "1\tO\n2\tO\n3\tB-NUM\n", ("1", "2", "3")),
        ("a.txt", "e-mail\tO\nU-turn\tO\n", ("e-mail", "U-turn")),
        ("a.txt", "a\u2028b\tO\nc\x0cd\tO\n", ("a\u2028b", "c\x0cd")),
    ],
)
def test_awkward_tokens_survive(records, name, text, tokens):
    assert [record.tokens for record in records(name, text)] == [tokens]


def test_empty_tokens_are_left_out_of_their_entity(records, caplog):
    assert summary(records("a.conll", "Hi\tO\n\tB-PER\nAna\tI-PER\n \tO\n")) == [("Hi Ana", [("Ana", "PER")])]
    assert "empty tokens, left out: 2 (lines 2, 4)" in caplog.text


def test_a_type_in_two_cases_is_one_entity(records):
    assert summary(records("a.conll", "Ana B-PER\nLund I-per\n")) == [("Ana Lund", [("Ana Lund", "PER")])]


def test_a_missing_b_is_noted_except_in_iob1(records, caplog):
    records("a.conll", "Ana I-PER\nBo B-PER\nin O\nOslo I-LOC\n")
    assert not caplog.text
    records("a.conll", "Ana B-PER\nin O\nOslo I-LOC\n")
    assert "lack their B- tag, kept: 1 (line 3)" in caplog.text


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("a.conll", "Ana\tB-PER\n\n#launch\nday\tO\n", 3),
        ("a.conll", "Ana\tB-PER\n\n#\tB-\nday\tO\n", 3),
        ("a.conll", "Ana\nsang\tO\nhere\tO\n", 1),
        ("a.tsv", "Ana\tB-\nsang\tO\nhere\tO\n", 1),
        ("a.conll", "Oslo\tLOC\nAna\tB-PER\nsang\tO\n", 1),
        ("a.conll", "Ana\tB-PER\nOslo\tX-LOC\nsang\tO\n", 2),
        ("a.conll", "Ana\tB-PER\nOslo\tB-LOC,B-ORG\n", 2),
        ("a.conll", "Hi O\nAna B-PER sang O\nhere O\n", 2),
        ("a.conll", "Ana NNP B-PER\n#launch O\nsang VBD O\n", 2),
        ("a.conll", "Ana\tB-PER\nsang\t\nhere\tO\n", 2),
        ("a.csv", "word,tag\nAna,B-PER\nsang,\nhere,O\n", 3),
        ("a.csv", 'word,tag\nAna,B-PER\n",O\nHi,O\n",O\n', 3),
        ("a.csv", 'word,tag\nAna,B-PER\n",O\nHi,O\n', 3),
        ("a.csv", "word,tag\nAna,\nsang,\n", 2),
        ("a.txt", "This is only prose.\nIt has no labels.\n", 1),
    ],
)
def test_broken_rows_are_refused_by_line(records, name, text, line):
    with pytest.raises(NerliftError, match=f"line {line}:"):
        records(name, text)
