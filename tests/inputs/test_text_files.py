import random

import pytest

from handover_audit.errors import InputError
from handover_audit.inputs.text import read_text

TEXT = "value\ncafé crème\n50 µg \u2013 Müller\u2019s\nação\n"


def read(tmp_path, data, limit=10_000):
    path = tmp_path / "file.txt"
    path.write_bytes(data)
    return read_text(path, limit)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_encodings_and_newlines_give_the_same_text(tmp_path, encoding, newline):
    assert read(tmp_path, TEXT.replace("\n", newline).encode(encoding)) == TEXT


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_unmarked_utf16_in_another_script(tmp_path, encoding):
    text = "\n".join(["阿司匹林", "варфарин", "布洛芬", ""])
    assert read(tmp_path, text.encode(encoding)) == text


@pytest.mark.parametrize(
    "second_line",
    [
        "варфарин".encode("cp1251"),
        "ασπιρίνη".encode("cp1253"),
        "阿司匹林".encode("gbk"),
        "ワルファリン".encode("shift_jis"),
        "maść żółta".encode("cp1250"),
        "café".encode("mac_roman"),
        "café".encode("cp850") + b"s",
        "café".encode() + b" \xff",
    ],
)
def test_other_encodings_are_refused_not_garbled(tmp_path, second_line):
    with pytest.raises(InputError, match=r"file\.txt, line 2: .*UTF-8"):
        read(tmp_path, b"value\r\n" + second_line)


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
