import re

from checkers_agents.runtime.progress import progress_bar


def test_a_bar_within_another_is_drawn_beneath_it(monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")  # as on a terminal
    monkeypatch.setenv("TERM", "xterm")
    with progress_bar("Games") as show:
        show(1, 4)
        with progress_bar("[red] tables"), progress_bar("Hidden", shown=False) as hidden:
            hidden(1, 2)
    out, err = capsys.readouterr()
    assert re.search(r"Games.*25%.*\n\[red\] tables", err)
    assert "Hidden" not in err and not out


def test_a_log_gets_no_bar(capsys):
    with progress_bar("Games") as show:
        show(1, 2)
    assert capsys.readouterr() == ("", "")
