import gzip
import io

import pytest

from checkers_env.text_files import read_text

WESTERN = '[Site "São João, Hämeenlinna"]\n{69° “Ação”}\n'
CYRILLIC = '[White "Блиндер Б."]\n[Black "Я."]\n'
UNICODE = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]


def decoded(data, limit=10**7):
    return read_text(io.BytesIO(data), limit)


@pytest.mark.parametrize(("encoding", "mark"), [("utf-8", ""), *((e, "\ufeff") for e in UNICODE)])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", ""])
def test_unicode_of_any_length(encoding, mark, line_end):
    text = (WESTERN + CYRILLIC + "高𝄞\n") * 2000
    expected = text if line_end else text.replace("\n", "")
    assert decoded((mark + text.replace("\n", line_end)).encode(encoding)) == expected


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (WESTERN, "cp1252"),
        ("# Café", "latin-1"),
        ('[Result "½-½"]\n1. 11-15 22-18 2. 15\xd722 ½-½', "cp1252"),
        (CYRILLIC, "cp1251"),
    ],
)
def test_code_pages(text, encoding):
    preamble = "plain\n" * 20_000
    assert decoded((preamble + text).encode(encoding)) == preamble + text


@pytest.mark.parametrize("text", ["", "½-½", "15\xd722", "ÀÉÎÕÜ", "♔♕→±∞", "# coding: cp1251\né"])
def test_utf8_is_never_taken_for_a_code_page(text):
    assert decoded(text.encode()) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("shift", range(4))
def test_a_character_may_straddle_the_end_of_the_judged_bytes(encoding, shift):
    text = "a" * shift + "𝄞𝄞𝄞𝄞 and a move\n" * 40_000
    assert decoded(text.encode(encoding)) == text


def test_paths_open_files_and_mixed_line_ends(tmp_path):
    path = tmp_path / "a.txt"
    path.write_bytes(b"a\r\nb\rc\n\r")
    with path.open(newline="") as file:
        assert {read_text(source, 7) for source in (path, str(path), file)} == {"a\nb\nc\n\n"}
    with pytest.raises(ValueError, match=r"a\.txt is longer than 6 characters"):
        read_text(path, 6)


def test_a_long_file_is_refused_unread():
    file = io.BytesIO(b"a" * 10**7)
    with pytest.raises(ValueError, match="longer than 100 characters"):
        read_text(file, 100)
    assert file.tell() < 2 * 10**6


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late(encoding):
    text = "plain\n" * 400_000 + WESTERN
    assert decoded(text.encode(encoding)) == text


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (gzip.compress(b"text", mtime=0), "compressed"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not a text file"),
        (b"\x0064", "not a text file"),
        (WESTERN.encode("utf-16-le"), "save it as UTF-8"),
        ("Café\n".encode() * 200_000 + b"Caf\xe9\n", "mixes encodings"),
    ],
    ids=["gzip", "png", "nul", "no BOM", "mixed"],
)
def test_other_kinds_of_file(data, cause):
    with pytest.raises(ValueError, match=cause):
        decoded(data)
