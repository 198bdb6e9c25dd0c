from dataclasses import replace
from html.parser import HTMLParser

from nerlift.formats.writing.html_pages import audit_page, entity_page, error_page, html_table
from nerlift.text.segmenting.tokeniser import tokenise
from nerlift.text.sentence import Sentence, Span

MARKUP = """</style></title><script>a&amp;"b'</script>"""


class Page(HTMLParser):
    def __init__(self, pieces):
        super().__init__()
        self.elements, self.open = [], []
        self.feed("".join(pieces))

    def handle_starttag(self, tag, attrs):
        if tag not in ("meta", "br"):
            self.elements.append({"tag": tag, "text": "", **dict(attrs)})
            self.open.append(self.elements[-1])

    def handle_endtag(self, tag):
        assert self.open.pop()["tag"] == tag

    def handle_data(self, data):
        for element in self.open:
            element["text"] += data

    def having(self, attribute):
        return [element for element in self.elements if attribute in element]


def test_users_text_stays_text():
    record = Sentence([MARKUP, MARKUP, "\n  " + MARKUP], [Span(1, 2, MARKUP)], document=MARKUP)
    table = html_table(MARKUP, [MARKUP], [[MARKUP]])
    for pieces in (
        entity_page([record], [MARKUP], MARKUP),
        error_page([record], [replace(record, spans=[])], MARKUP, table),
        audit_page([(record, replace(record, spans=[]), 0.5)], MARKUP, [MARKUP]),
    ):
        page = Page(pieces)
        assert not page.open
        assert "script" not in {element["tag"] for element in page.elements}
        assert {element["text"] for element in page.having("dir")} == {record.text}
        assert [(mark["text"], mark["data-label"]) for mark in page.having("data-label")] == [
            (MARKUP, MARKUP)
        ]


def test_a_page_is_written_as_its_records_arrive():
    records = iter([Sentence(["first"]), Sentence(["second"])])
    assert any(">first<" in piece for piece in entity_page(records, [], "title"))
    assert list(records) == [Sentence(["second"])]


def test_only_the_sentences_with_errors_of_a_long_record_are_shown():
    record = tokenise("Ann left New York. " * 100)
    right = [Span(start, start + 1, "PER") for start in range(0, 500, 5)]
    gold = replace(record, spans=[*right, Span(252, 254, "LOC")])
    predicted = replace(record, spans=[*right, Span(253, 254, "LOC")])
    page = Page(error_page([gold, record], [predicted, record], "title"))
    assert [element["text"] for element in page.having("dir")] == ["Ann left New York."] * 2
    assert [(mark["text"], "wrong" in mark["class"]) for mark in page.having("data-label")] == [
        ("Ann", False),
        ("New York", True),
        ("Ann", False),
        ("York", True),
    ]
    assert [each["text"] for each in page.elements if each["tag"] == "small"] == ["boundary at 959–967"]
    assert record.text[959:967] == "New York"


def test_a_type_has_one_colour_whatever_else_a_file_holds():
    record, labels = Sentence(["Oslo", "Up"], [Span(0, 1, "LOC"), Span(1, 2, "Film")]), ["ORG", "PER", "LOC"]
    bare = replace(record, spans=[])
    pages = (
        entity_page([replace(record, spans=record.spans[:1])], labels, ""),
        error_page([record], [bare], "", labels=labels),
        audit_page([(record, bare, 1)], "", labels),
    )
    assert {Page(page).having("data-label")[0]["class"].split()[0] for page in pages} == {"type2"}
