import json

import pytest

from checkers_agents.tablebases.files import FOLDER_VARIABLE
from checkers_experiments.cli.main import main


def test_build_then_list(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path / "[red]"))
    monkeypatch.setenv("COLUMNS", "200")
    assert main(["tablebase", "list"]) == 0
    assert capsys.readouterr().out == f"No tables in {tmp_path / '[red]'}\n"
    assert main(["tablebase", "build", "--pieces", "3"]) == 0
    *_, longest, path = capsys.readouterr().out.splitlines()
    assert longest == "Longest win: 61 plies"
    main(["tablebase", "build", "--pieces", "2", "--variant", "german:crowning=ends_turn"])
    (tmp_path / "[red]" / "v1-stray.table").write_bytes(b"\xff not a table")
    with (tmp_path / path).open("ab") as file:
        file.write(b"more")
    capsys.readouterr()
    assert main(["tablebase", "list"]) == 0
    rows = [line for line in capsys.readouterr().out.splitlines() if ".table" in line]
    assert len(rows) == 2
    assert any("american" in row and "damaged" in row for row in rows)
    assert any("kings=fly_land_behind" in row and "sound" in row for row in rows)


def test_build_and_list_results_without_distances(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path))
    monkeypatch.setenv("COLUMNS", "200")
    assert main(["tablebase", "build", "--pieces", "3", "--distances", "2"]) == 0
    assert "Longest win with up to 2 pieces: 13 plies" in capsys.readouterr().out
    assert main(["tablebase", "list"]) == 0
    small, large = (line for line in capsys.readouterr().out.splitlines() if ".table" in line)
    assert "distances" in small and "results" in large and "sound" in large


def test_probe(capsys):
    assert main(["tablebase", "probe", "W:WK19,K23:B12,K28"]) == 0
    text = capsys.readouterr().out
    assert "White's result: win in 61 plies" in text and "19-24  loss in 2 plies" in text
    assert "limit on moves" not in text
    main(["tablebase", "probe", "W:WK19,K23:B12,K28", "--variant", "american:ply_limit=20"])
    assert "limit on moves" in capsys.readouterr().out
    late = ["W:WK19,K23:B12,K28", "--variant", "american:ply_limit=20", "--json"]
    main(["tablebase", "probe", *late])
    assert json.loads(capsys.readouterr().out)["in_time"] is False
    main(["tablebase", "probe", "W:WK18:BK29,K30", "--json"])
    record = json.loads(capsys.readouterr().out)
    assert (record["result"], record["plies"], record["in_time"]) == ("draw", None, True)
    assert record["moves"][0] == {"move": "18-22", "result": "draw", "plies": None}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["probe", "B:W21-32:B1-12"], "the most for american is 6 pieces"),
        (["probe", "W:W33:B1"], "off the board"),
        (["build", "--pieces", "7"], "too much memory and disk"),
        (["build", "--variant", "rusian"], "did you mean 'russian'"),
    ],
)
def test_refusals_are_one_line(capsys, arguments, message):
    assert main(["tablebase", *arguments]) == 2
    output = capsys.readouterr()
    assert message in output.err and output.err.count("\n") == 1 and not output.out
