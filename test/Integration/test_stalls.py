"""What never ends is named, and the command exits."""

import signal

import pytest
from harness import BUILD, TIMEOUT_SECONDS, mishaps
from mock_storage import Reply
from records import put

LEVELS = ["-O0", "-O2"]
IMPATIENT = ("--stall-warning", "500ms", "--stall-timeout", "2s")
DECLARATIONS = """\
extern pure fn stuck(x: i64) -> i64; extern source live(n: i64) -> i64
extern source unopened(n: i64) -> i64; extern source unclosed(n: i64) -> i64
"""
ENDLESS = "range(9).map(x => { var y = x; while y > 2 { y = y | 1 }; y })"


def program(pipec, body):
    """The body is on line 3."""
    source = pipec.write(f"{DECLARATIONS}pipeline main() {{ {body} }}\n")
    return "run", source, "--plugin", BUILD / "lib" / "libtest-plugin.so", "--print"


def assert_stalled(result, line, culprit):
    warning, error = [text for text in result.stderr.splitlines() if "no progress" in text][-2:]
    for text, news in ((warning, "warning: no progress for 0.5 s"), (error, "error: no progress")):
        assert f"program.pipe:{line}:" in text
        assert news in text
        assert culprit in text


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize(
    ("body", "culprit"),
    [
        ("range(9).map(x => stuck(x))", "the stage 'map' waits for the extern 'stuck'"),
        ("live(3)", "waits for the extern 'live'"),
        ("unopened(3)", "waits for the extern 'unopened'"),
        (ENDLESS, "the stage 'map' is computing one element"),
    ],
    ids=["function", "source", "opening", "kernel"],
)
def test_work_that_never_ends_is_named(pipec, body, culprit, level):
    result = pipec(*program(pipec, body), level, *IMPATIENT, status=1)
    assert_stalled(result, 3, culprit)
    assert "0\n1\n2\n".startswith(result.stdout)


@pytest.mark.parametrize(
    ("body", "stage"),
    [
        ('files("a").map(f => len(f.data))', "files"),
        ('text_lines("a").shuffle()', "text_lines"),
        ('list_files("a").interleave(p => text_lines(p)).ignore_errors()', "text_lines"),
    ],
    ids=["reference", "index", "nested"],
)
def test_a_read_that_never_ends_names_its_file(pipec, body, stage):
    put(pipec, "a", b"some text\n" * 1000)
    with mishaps(pipec, read="hang", file="a", offset=5000):
        result = pipec(*program(pipec, body), *IMPATIENT, status=1)
    assert_stalled(result, 3, f"the stage '{stage}' waits for the file 'a'")


def test_a_silent_server_is_named_without_its_secret(pipec, storage):
    storage.objects["a"] = b"some text\n" * 1000
    storage.meddle = lambda _, reply: Reply(**{**vars(reply), "cut": 2000, "stalls": True})
    body = f'text_lines("{storage.url}/a?sig=hidden")'
    result = pipec(*program(pipec, body), *IMPATIENT, status=1)
    assert_stalled(result, 3, f"the stage 'text_lines' waits for the file '{storage.url}/a")
    assert "hidden" not in result.stderr


@pytest.mark.parametrize(
    "body", ["range(9).map(x => stuck(x))", "unclosed(3)"], ids=["function", "closing"]
)
def test_work_ahead_that_never_ends_does_not_block_the_exit(pipec, body):
    result = pipec(*program(pipec, body), "--take", 1, "--step-time", "1s")
    assert result.stdout == "0\n"
    assert "left running" in result.stderr


def test_a_signal_writes_the_lines_that_were_held_back(pipec):
    command = (*program(pipec, "range(9).map(x => stuck(x))"), "-O0", "--stall-warning", "500ms")
    with pipec.start(*command, text=True) as process:
        try:
            while "'stuck'" not in (line := process.stderr.readline()):
                assert line
            process.terminate()
            assert process.communicate(timeout=TIMEOUT_SECONDS)[0] == "0\n1\n2\n"
        finally:
            process.kill()
    assert process.returncode == 128 + signal.SIGTERM


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize(
    "body",
    [
        "range(9).repeat().filter(x => x > 9)",
        "range(9).shuffle().repeat().map(x => 1 // (x // 9)).ignore_errors().batch(2)",
        "range(9).filter(x => x > 3).repeat().flat_map(x => range(x // 9))",
    ],
    ids=["filter", "skips", "nested"],
)
def test_an_endless_stream_that_yields_nothing_is_named(pipec, body, level):
    result = pipec(*program(pipec, body), level, *IMPATIENT, status=1)
    assert_stalled(result, 3, "this endless 'repeat' goes round and round")
    assert result.stdout == ""
