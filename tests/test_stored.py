"""What each released format stored still opens, and still tags as it did. Never write these files again."""

import json
from pathlib import Path

import pytest

import nerlift
from nerlift.tagging.model import FORMAT

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize("base", ["bilstm", "transformer"])
@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_folder_and_a_checkpoint(version, base):
    folder = STORED / f"format-{version}"
    expected = json.loads((folder / "expected.json").read_bytes())[base]
    wanted = [entity for entities in expected.values() for entity in entities]
    module = nerlift.AdaptedModule.load_from_checkpoint(folder / f"{base}.ckpt")
    for tag in (nerlift.load(folder / base).tag, module):
        found = [entity for entities in tag([*expected]) for entity in entities]
        assert wanted and [[*entity[:4]] for entity in found] == [entity[:4] for entity in wanted]
        assert [entity.score for entity in found] == pytest.approx([each[4] for each in wanted], abs=1e-3)
