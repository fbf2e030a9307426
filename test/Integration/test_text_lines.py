"""The source text_lines."""

import bz2
import codecs
import lzma

import pytest
from records import ENCODINGS, outcome, put, read

SOURCE = 'text_lines("text")'
LINES = ["première", "", " a\u2029b\tc ", "日本😀" * 30_000, "last"]
TEXT = "\n".join(LINES) + "\n"
WINDOWS = TEXT.replace("\n", "\r\n")
SAVED = {
    "clean": TEXT.encode(),
    "mark": TEXT.encode("utf-8-sig"),
    "crlf": WINDOWS.encode(),
    "cr": TEXT.replace("\n", "\r").encode(),
    "no last newline": TEXT[:-1].encode(),
    "utf-16le": codecs.BOM_UTF16_LE + WINDOWS.encode("utf-16-le"),
    "utf-16be": codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"),
}


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("form", SAVED)
def test_reads_as_the_clean_file(pipec, form, encoding):
    put(pipec, "text", ENCODINGS[encoding](SAVED[form]))
    assert read(pipec, SOURCE) == (LINES, 0)


def test_each_file_has_its_own_form_and_last_line(pipec):
    for number, data in enumerate([b"a\rb\nc", b"", codecs.BOM_UTF8, codecs.BOM_UTF8 + b"d\r\n\n"]):
        put(pipec, f"text{number}", data)
    assert read(pipec, 'text_lines("text{0..3}")') == (["a\rb", "c", "d", ""], 0)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("some text".encode("utf-32"), "is UTF-32"),
        ("some text".encode("utf-16-le"), "looks like UTF-16 with no byte order mark"),
        (lzma.compress(b"text"), "is compressed with xz"),
        (bz2.compress(b"text"), "is compressed with bzip2"),
    ],
)
def test_what_cannot_be_read_is_named_and_never_skipped(pipec, data, cause):
    put(pipec, "text", data)
    assert read(pipec, SOURCE, ".ignore_errors()")[1].startswith(f"'text' {cause}")


@pytest.mark.parametrize(("end", "cause"), [(b"b", "ends inside"), (b"\0\xdcb\0", "has half")])
def test_broken_utf16(pipec, end, cause):
    put(pipec, "text", "a\n".encode("utf-16") + end)
    outputs, error = read(pipec, SOURCE)
    assert outputs == ["a"] and error.startswith(f"line 2 of 'text': the UTF-16 text {cause}")


def test_the_limit_on_lines(pipec):
    put(pipec, "text", b"1234\r\n12345\n" + b"x" * 3_000_000 + b"\nend")
    outputs, error = outcome(pipec, pipec.main(SOURCE), "--max-line", 4)
    assert outputs == ["1234"] and error.startswith("line 2 of 'text': it is longer than the limit")
    program = pipec.main(SOURCE + ".ignore_errors()")
    assert outcome(pipec, program, "--max-line", 4, "--memory", "1M") == (["1234", "end"], 2)


@pytest.mark.parametrize("source", [SOURCE, 'list_files("text").flat_map(p => text_lines(p))'])
def test_a_later_fault_names_the_line(pipec, source):
    put(pipec, "text", b"a\nb\n\n")
    assert "line 3 of 'text'" in pipec.error(
        "run", pipec.main(source + ".map(s => 1 // len(s))"), status=1
    )
