"""Names and data with quotes, controls or invalid UTF-8 stay text, wherever they are shown."""

import json
import os
import re
import subprocess

import pytest
from harness import BUILD, PIPEC, parameters
from records import put, tar

# A quote, a change of colour, a C1 control, a bidi override, a broken character and a new line.
ODD = b"a'\"\x1b[31m\xc2\x9b\xe2\x80\xae\xff\r\nz"
NAME = os.fsdecode(ODD)
SHOWN = r"""a'"\x1b[31m\xc2\x9b\xe2\x80\xae\xff\x0d\nz"""
LITERAL = '"' + "".join(f"\\x{byte:02x}" for byte in ODD) + '"'
IN_A_LINE = ODD.replace(b"\r\n", b"")


def shown(pipec, *arguments, status=0):
    """All that the command prints, which must be UTF-8 that cannot steer a terminal."""
    result = pipec(*arguments, status=status, encoding="utf-8")
    text = result.stdout + result.stderr
    assert not re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e]", text), ascii(text)
    return text


def test_a_compile_error_shows_the_file_the_field_and_the_line(pipec):
    line = b'const A = {"' + IN_A_LINE.replace(b'"', b"") + b'": 1}.b'
    put(pipec, NAME, line)
    message, source, caret = shown(pipec, "check", NAME, status=1).splitlines()
    assert message.startswith(f"{SHOWN}:1:{len(line)}: error: ")
    assert r"\x1b[31m" in source
    assert caret == " " * (len(source) - 1) + "^"


def test_a_long_line_and_a_flood_of_warnings_are_cut(pipec):
    text = shown(pipec, "check", pipec.main("1;" * 5000 + "range(1)"))
    assert text.count("warning: this value is not used") == 100
    assert "note: no more than 100 warnings are shown" in text
    assert max(map(len, text.splitlines())) < 400


def test_a_program_with_odd_names_is_explained_built_and_listed(pipec):
    body = f"range(2).map(x => {{{LITERAL}: x}}).cache(store).batch(2)".encode()
    put(pipec, NAME, b'pipeline p(store: string = "d") {\n' + body + b" # " + IN_A_LINE + b"\n}")
    shown(pipec, "check", NAME)
    assert f"\n  {SHOWN}:2: " in shown(pipec, "explain", NAME)
    shown(pipec, "explain", NAME, "--dot")
    assert SHOWN[:20] in shown(pipec, "preview", NAME)
    json.loads(shown(pipec, "build", NAME, "--emit=plan"))
    assert json.loads(shown(pipec, "run", NAME, "--print").splitlines()[0]) == {SHOWN: [0, 1]}
    assert "[31m________z" in shown(pipec, "cache")
    assert "[31m________z" in shown(pipec, "build", NAME, "--to-cache")
    assert f"{SHOWN}:2:" in shown(pipec, "cache", "list", "d")


def test_names_and_defaults_that_json_cannot_hold_as_they_are(pipec):
    program = pipec.main(r'range(1).map(x => {"\xfe": 1, "\xff": 2, "\xe2\x80\xae\x7f": 3})')
    assert r"\u202e\u007f" in shown(pipec, "build", program, "--emit=plan")
    printed = shown(pipec, "run", program, "--print").splitlines()[0]
    assert json.loads(printed) == {r"\xfe": 1, r"\xff": 2, "\u202e\x7f": 3}
    program = pipec.main("list_files(path)", r'path: string = "\xff"')
    assert "the default of 'path' must be UTF-8" in shown(pipec, "check", program, status=1)


def test_an_error_of_the_data_is_one_line_and_keeps_its_notes(pipec):
    (pipec.folder / "data").mkdir()
    put(pipec, f"data/{NAME}", b"no image")
    source = "fn f(data) { decode_image(data) }\n"
    pipec.write(source + 'pipeline p() { files("data/*").map(s => f(s.data)) }')
    error, note = shown(pipec, "run", "program.pipe", status=1).splitlines()
    assert f"'data/{SHOWN}'" in error
    assert note.endswith("note: in this call of 'f'")


def test_skipped_keys_are_safe_in_warnings_and_in_the_list(pipec):
    put(pipec, "shard", tar([(f"{NAME}.b", "x")]))
    program = pipec.main('webdataset("shard", ["a"]).ignore_errors()')
    assert f"the key '{SHOWN}'" in shown(pipec, "run", program, "--list-skipped", "list")
    (line,) = (pipec.folder / "list").read_text().splitlines()
    assert f"the key '{SHOWN}'" in line


def test_a_wrong_call_is_safe(pipec):
    program = pipec.main("range(n)", "n: i64")
    for arguments in ([NAME], [program, f"--{NAME}"], [program, *parameters(n=NAME)]):
        assert r"\x1b[31m" in shown(pipec, "run", *arguments, status=2)


@pytest.mark.parametrize("kind", ["table", "images"])
def test_inspect_prints_a_safe_program_that_reads_the_data(pipec, kind, photo_files):
    (pipec.folder / NAME / NAME).mkdir(parents=True)
    if kind == "table":
        header = b'id,"' + IN_A_LINE.replace(b'"', b"").replace(b"\xff", b"") + b'"\n'
        put(pipec, f"{NAME}/{NAME}.csv", header + b"1,2\n")
    else:
        for folder in (NAME, f"{NAME}/{NAME}"):
            put(pipec, f"{folder}/{NAME}.jpg", photo_files[0].read_bytes())
    assert len(pipec.outputs(pipec.write(shown(pipec, "inspect", NAME)))) == 1


@pytest.mark.parametrize("scheme", ["s3", "gs", "webhdfs"])
def test_odd_keys_survive_listing_and_reading(pipec, storage, scheme):
    names = sorted(["a b", "a%20b", "a?b#c", "a&b=c+d", "a'\"<>", "a\r\nHost: b", "é\u202e"])
    storage.objects |= {f"data/{name}": name.encode() for name in names}
    root = f"webhdfs://{storage.host}/" if scheme == "webhdfs" else f"{scheme}://"
    assert pipec.outputs(pipec.main(f'files("{root}data/*").map(s => s.data)')) == names


@pytest.mark.parametrize("body", ["list_files(PATH)", "text_lines(PATH)"])
def test_a_zero_byte_does_not_cut_a_path_short(pipec, body):
    put(pipec, "a", b"the wrong file")
    error = shown(pipec, "run", pipec.main(body.replace("PATH", r'"a\0b"')), status=1)
    assert r"cannot open 'a\x00b': a path cannot hold a zero byte" in error


def test_a_member_whose_field_is_not_utf8(pipec):
    put(pipec, "shard", tar([("0.\udcff", "value")]))
    program = pipec.main(r'webdataset("shard", ["\xff"])')
    assert pipec.outputs(program) == [{"key": "0", r"\xff": "value"}]


def test_no_shell_sees_a_name(pipec):
    name = "$(touch ran) `touch ran`; touch ran |"
    put(pipec, name + ".txt", b"line\n")
    pipec.write(f'pipeline p() {{ text_lines("{name}.t*").cache("{name}.d") }}', name + ".pipe")
    pipec("build", name + ".pipe", "-o", name + ".so")
    assert pipec.outputs(name + ".so", "--save-state", name + ".state") == ["line"]
    assert not (pipec.folder / "ran").exists()


def test_the_runtime_has_no_way_to_start_a_program():
    def imports(binary):
        command = ["nm", "--dynamic", "--undefined-only", "--format=just-symbols", binary]
        listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        return {symbol.partition("@")[0] for symbol in listing.split()}

    runtime = imports(next(BUILD.glob("lib/**/libpipec_rt.so")))
    assert "dlopen" in runtime
    assert not {name for name in runtime if re.match("exec[lv]|posix_spawn", name)}
    assert not (runtime | imports(PIPEC)) & {"system", "popen", "wordexp"}
