import random

import pytest
from harnesses import command

from handover_audit.errors import InputError
from handover_audit.inputs.text import read_text

TEXT = "value\ncafé crème\n50 µg \u2013 Müller\u2019s\nação\n"


def read(tmp_path, data, limit=10_000, encoding=None):
    path = tmp_path / "file.txt"
    path.write_bytes(data)
    return read_text(path, limit, encoding)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_encodings_and_newlines_give_the_same_text(tmp_path, encoding, newline):
    assert read(tmp_path, TEXT.replace("\n", newline).encode(encoding)) == TEXT


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("варфарин", "cp1251"),
        ("ασπιρίνη", "cp1253"),
        ("阿司匹林", "gbk"),
        ("ワルファリン", "shift_jis"),
        ("maść żółta", "cp1250"),
        ("café", "mac_roman"),
        ("阿司匹林 варфарин", "utf-16-le"),
        ("plain", "utf-16-be"),
    ],
)
def test_another_encoding_can_be_named_and_leaves_utf8_alone(tmp_path, text, encoding):
    text = f"value\n{text}\n"
    assert read(tmp_path, text.encode(encoding), encoding=encoding) == text
    assert read(tmp_path, text.encode(), encoding=encoding) == text


def test_the_screen_says_when_a_file_was_not_read_as_utf8(tmp_path, capsys):
    table = tmp_path / "drugs.csv"
    table.write_bytes("value\nварфарин\nаспирин\nгепарин\n".encode("cp1251"))  # noqa: RUF001
    assert command("check", table) == 0
    assert "was read as windows-1252" in capsys.readouterr().err
    assert command("check", table, "--encoding", "cp1251") == 0
    assert "варфарин" in capsys.readouterr().out
    assert command("check", table, "--encoding", "cyrilic") == 2
    assert "no encoding 'cyrilic'" in capsys.readouterr().err
    table.write_text("value\ncafé\ntea\nmilk\n", encoding="utf-8-sig")
    assert (command("check", table), capsys.readouterr().err) == (0, "")


def test_utf16_without_its_mark_is_refused_not_garbled(tmp_path):
    with pytest.raises(InputError, match="--encoding"):
        read(tmp_path, TEXT.encode("utf-16-le"))


def test_text_that_does_not_fit_its_encoding_is_refused_not_guessed_at(tmp_path):
    with pytest.raises(InputError, match="neither UTF-8 nor windows-1252"):
        read(tmp_path, "ワルファリン、アスピリン。".encode("shift_jis"))
    with pytest.raises(InputError, match="neither UTF-8 nor ascii"):
        read(tmp_path, TEXT.encode("cp1252"), encoding="ascii")


def test_binary_is_refused_but_a_stray_control_character_is_not(tmp_path):
    for seed in range(20):
        with pytest.raises(InputError, match="binary"):
            read(tmp_path, random.Random(seed).randbytes(2_000))
    assert read(tmp_path, b"ring \x07 ring") == "ring \x07 ring"


def test_missing_large_and_folder(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read_text(tmp_path / "absent", 10)
    with pytest.raises(InputError, match="folder"):
        read_text(tmp_path, 10)
    with pytest.raises(InputError, match="limit of 10 bytes"):
        read(tmp_path, b"x" * 11, 10)
    assert read(tmp_path, b"x" * 10, 10) == "x" * 10
