import pytest
from hydra.core.override_parser.overrides_parser import OverridesParser

from nerlift.experiments.config.overrides import for_hydra


def parsed(*arguments):
    return OverridesParser.create().parse_override(for_hydra(arguments)[-1])


@pytest.mark.parametrize(
    "path",
    ["données.conll", "export (1).json", "a=b,c.txt", "l'été.txt", "C:\\data\\", "2024", "true", "[1] a"],
)
def test_a_path_reaches_hydra_as_typed(path):
    assert parsed(f"data.train={path}").value() == path


def test_lists_and_sweeps_of_paths():
    assert parsed("data.train=[é 1.txt, b.txt]").value() == ["é 1.txt", "b.txt"]
    assert [choice.text for choice in parsed("data.train=é 1.txt,b.txt", "-m").value().list] == [
        "é 1.txt",
        "b.txt",
    ]
    assert parsed("-m", "out=a,b").value() == "a,b"
    assert parsed("data.dev=null").value() is None


def test_a_file_with_a_comma_in_its_name_is_not_a_sweep(tmp_path):
    (path := tmp_path / "a,b.txt").touch()
    assert parsed("-m", f"data.train={path}").value() == str(path)


def test_the_home_folder_is_expanded(monkeypatch):
    monkeypatch.setenv("HOME", "/home/me")
    assert parsed("out=~/runs").value() == "/home/me/runs"
