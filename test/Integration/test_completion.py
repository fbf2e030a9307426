"""Tab, in real shells."""

import os
import pty
import re
import select
import shutil
import subprocess

import pytest
from harness import BUILD, PIPEC, ROOT, TIMEOUT_SECONDS, output_of

# What is typed before Tab, and the words that the line then has.
LINES = {
    "che": "check",
    "run a.pipe --epo": "run a.pipe --epochs",
    "run tr": "run train.pipe",
    "run tw": "run two words.pipe",
    "run train.pipe --pipeline ev": "run train.pipe --pipeline evaluate",
    "run train.pipe --pipeline=ev": "run train.pipe --pipeline=evaluate",
    "run train.pipe -p ro": "run train.pipe -p root=",
    "run train.pipe -p root=pho": "run train.pipe -p root=photos/",
    "run train.pipe --plugin lib": "run train.pipe --plugin library.so",
    "run train.pipe --seed tr": "run train.pipe --seed tr",
    "build train.pipe --emit pl": "build train.pipe --emit plan",
    "build train.pipe --emit=pl": "build train.pipe --emit=plan",
    "build train.pipe -o trai": "build train.pipe -o train.",
    "fmt train.pipe tr": "fmt train.pipe train.pipe",
    "cache cl": "cache clear",
    "cache remove ph": "cache remove photos/",
    "help ru": "help run",
    "run day=1/x": "run day=1/x.pipe",
    "run a:b/y": "run a:b/y.pipe",
    "run u@h/z": "run u@h/z.pipe",
    r"run it\'s/k": "run it's/k.pipe",
    "run ~/tr": "run HOME/train.pipe",
    "run train.pipe -p root=day=1/x": "run train.pipe -p root=day=1/x.pipe",
    "run train.pipe --param=root=day=1/s": "run train.pipe --param=root=day=1/sub/",
    "run train.pipe -p root= --epo": "run train.pipe -p root= --epochs",
    r"run two\ words.pipe --pipeline ev": "run two words.pipe --pipeline even",
    'run "two words.pipe" --pipeline ev': "run two words.pipe --pipeline even",
    r"run two\ w": "run two words.pipe",
    'run "two w': "run two words.pipe",
    "check train.pipe tw": "check train.pipe two words.pipe",
    "completion z": "completion zsh",
}

SHELLS = {
    "bash": (["bash", "--norc", "-i"], 'eval "$(pipec completion bash)"'),
    "zsh": (
        ["zsh", "-fi"],
        "bindkey -e; unsetopt auto_remove_slash; autoload compinit; compinit -uD; "
        "source <(pipec completion zsh)",
    ),
}


@pytest.fixture
def pipec(pipec):
    pipec.write(
        "pipeline train(root: string) { files(root) }\npipeline evaluate(rate: f32) { 1 + }\n",
        "train.pipe",
    )
    for name in ("photos", "day=1/sub", "a:b", "u@h", "it's", "some folder"):
        (pipec.folder / name).mkdir(parents=True)
    odd = ("day=1/x.pipe", "a:b/y.pipe", "u@h/z.pipe", "it's/k.pipe")
    for name in ("train.txt", "library.so", "library.txt", *odd):
        pipec.write("", name)
    pipec.write("pipeline even() { range(2) }", "two words.pipe")
    return pipec


def environment(pipec):
    path = f"{PIPEC.parent}:{os.environ['PATH']}"
    return {"PATH": path, "HOME": str(pipec.folder), "TERM": "xterm", "LANG": "C.UTF-8"}


def press_tab(pipec, shell, setup, lines):
    """Types each line and a Tab into a terminal, and has the shell print the words it then has."""
    if not shutil.which(shell[0]):
        pytest.skip(f"needs {shell[0]}")
    terminal, device = pty.openpty()
    process = subprocess.Popen(
        ["setsid", "--ctty", *shell],
        stdin=device,
        stdout=device,
        stderr=device,
        cwd=pipec.folder,
        env=environment(pipec),
    )

    def enter(keys):
        os.write(terminal, f"{keys}\x01echo '<'ran'>' \x05 '<'/ran'>'\r".encode())
        shown = b""
        # The prompt that follows has switched bracketed paste on, so it is reading keys.
        while not (found := re.search(rb"<ran> (.*?) ?</ran>.*\x1b\[\?2004h", shown, re.DOTALL)):
            assert select.select([terminal], [], [], TIMEOUT_SECONDS)[0], shown
            shown += os.read(terminal, 65536)
        return found[1].decode().replace(str(pipec.folder), "HOME")

    try:
        (pipec.folder / ".setup").write_text(setup)
        os.write(terminal, b"source ./.setup\r")
        enter("ready")
        return {line: enter(f"pipec {line}\t").removeprefix("pipec ") for line in lines}
    finally:
        process.kill()
        process.wait()
        os.close(terminal)
        os.close(device)


@pytest.mark.parametrize("shell", SHELLS)
def test_tab(pipec, shell):
    assert press_tab(pipec, *SHELLS[shell], LINES) == LINES


def test_a_quoted_folder_gets_one_slash_in_bash(pipec):
    line = 'run "some f'
    assert press_tab(pipec, *SHELLS["bash"], [line]) == {line: "run some folder/"}


@pytest.mark.skipif(not shutil.which("fish"), reason="needs fish")
def test_tab_in_fish(pipec):
    """It lists what Tab would offer, and Tab inserts the start that those share."""
    script = 'pipec completion fish | source; complete --do-complete "pipec $argv"'
    for line, expected in LINES.items():
        command = ["fish", "--no-config", "-c", script, "--", line]
        offers = output_of(*command, cwd=pipec.folder, env=environment(pipec)).splitlines()
        start, word = re.fullmatch(r'((?:(?:[^"]|"[^"]*")*(?<!\\) )?)(.*)', line).groups()
        shared = os.path.commonprefix([offer.split("\t")[0] for offer in offers])  # noqa: RUF071
        completed = re.sub(r'["\\]', "", start + (shared or word))
        assert completed.replace("~", "HOME") == expected, offers


def test_the_scripts_are_installed(pipec):
    prefix = pipec.folder / "prefix"
    output_of("cmake", "--install", BUILD, "--prefix", prefix, "--component", "compiler")
    for shell, path in [
        ("bash", "bash-completion/completions/pipec"),
        ("zsh", "zsh/site-functions/_pipec"),
        ("fish", "fish/vendor_completions.d/pipec.fish"),
    ]:
        assert (prefix / "share" / path).read_text() == pipec("completion", shell).stdout
    grammar = "vscode/syntaxes/pipe.tmLanguage.json"
    assert (prefix / "share/pipec" / grammar).read_text() == (
        ROOT / "editors" / grammar
    ).read_text()
    setup = f"bindkey -e; fpath+={prefix}/share/zsh/site-functions; autoload compinit; compinit -uD"
    assert press_tab(pipec, SHELLS["zsh"][0], setup, ["che"]) == {"che": "check"}


def choices(pipec, *words):
    return [line.split("\t")[0] for line in pipec("__complete", *words).stdout.splitlines()[2:]]


def test_all_that_the_help_shows_is_offered(pipec):
    commands = re.findall(r"^  (\w+) ", pipec("--help").stdout, re.MULTILINE)
    assert {"run", "fmt", "cache"} < set(commands)
    assert choices(pipec, "") == commands
    for command in set(commands) - {"cache"}:
        shown = re.findall(r"^  (?:-\w,)?(--[\w-]+)", pipec(command, "--help").stdout, re.MULTILINE)
        assert sorted(choices(pipec, command, "--")) == sorted(shown)
    usage = pipec("cache", "--help").stdout
    assert set(choices(pipec, "cache", "")) == set(re.findall(r"pipec cache \[?([a-z]+)", usage))
    assert {*choices(pipec, "cache", "remove", "--")} == {"--help", *re.findall(r"--[\w-]+", usage)}


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("run train.pipe -O", ["-O0", "-O2"]),
        ("run train.pipe -O2 -p r", ["rate=", "root="]),
        ("run --pipeline evaluate --print train.pipe -p r", ["rate="]),
        ("run --pipeline=train train.pipe --param=r", ["root="]),
        ("run ~/train.pipe --pipeline t", ["train"]),
        ("run absent.pipe --pipeline t", []),
        ("run train.pipe --disable-pass pipe-push-", ["pipe-push-filters", "pipe-push-crop"]),
        ("nonsense --nonsense=1 x", []),
    ],
)
def test_choices(pipec, words, expected):
    pipec.environment["HOME"] = str(pipec.folder)
    assert choices(pipec, *words.split()) == expected


def test_an_unknown_shell(pipec):
    assert "one of bash, zsh, fish" in pipec.error("completion", "csh", status=2)
