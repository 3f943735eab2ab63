import pytest

from checkers_agents import Random, loading
from checkers_experiments.cluster.answers import identity, recall, remember


def test_only_a_whole_answer_to_the_same_question_is_recalled(tmp_path):
    file = tmp_path / "result.json"
    file.write_text('{"format": 1, "question": {"pairs": 3}, "answer": [0.5]}')
    assert recall(file, {"pairs": 3}) == [0.5] and recall(file, {"pairs": 4}) is None
    remember(file, {"pairs": 4}, [1.0])
    assert recall(file, {"pairs": 4}) == [1.0]
    whole = file.read_text()
    for damaged in (whole[:-9], "[]", whole.replace('"format": 1', '"format": 2')):
        file.write_text(damaged)
        assert recall(file, {"pairs": 4}) is None


def test_a_bot_is_known_by_its_version():
    assert identity("random", Random()) == "random:version=1"


@pytest.mark.parametrize(
    ("name", "file"),
    [(".:sims=0", "model.safetensors"), ("A.PY", "A.PY"), ("pretrained", "shipped.safetensors")],
)
def test_any_other_agent_is_known_by_its_file(name, file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(loading, "PRETRAINED", tmp_path / "shipped.safetensors")
    identities = set()
    for contents in (b"old", b"new", b"old"):
        (tmp_path / file).write_bytes(contents)
        identities.add(identity(name, Random()))
    assert len(identities) == 2
