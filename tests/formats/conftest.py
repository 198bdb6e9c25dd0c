import json

import pytest

from nerlift.formats.reading import ReadOptions, open_corpus, read_records


@pytest.fixture
def write(tmp_path):
    """Write bytes, text, or a list of records as JSON Lines."""

    def write(content, name="a.jsonl"):
        if isinstance(content, list):
            content = "".join(json.dumps(record) + "\n" for record in content)
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def found():
    """Return each record's entities, having checked that streaming gives the same."""

    def found(path, **options):
        kept, streamed = (
            [[(entity.text, entity.label) for entity in record.entities] for record in records]
            for records in (read(path, ReadOptions(**options)) for read in (read_records, open_corpus))
        )
        assert kept == streamed
        return kept

    return found
