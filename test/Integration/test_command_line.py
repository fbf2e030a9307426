"""The commands, their options, and the messages and exit statuses of wrong calls."""

import json
import re

import pytest

TWO_PIPELINES = """
pipeline numbers(count: i64, step: i64 = 1) {
  range(count).map(x => x * step).batch(4)
}

pipeline halves() {
  range(3).map(x => {value: f32(x) / 2.0})
}
"""
NUMBERS = ["--pipeline", "numbers", "-p", "count=6"]


@pytest.fixture
def program(pipec):
    return pipec.write(TWO_PIPELINES)


def test_version(pipec):
    assert re.fullmatch(r"pipec \d+\.\d+\.\d+\n", pipec("--version").stdout)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ([], "check build run explain"),
        (["build"], "--emit --output --pipeline --auto-cache"),
        (["run"], "--epochs --seed --threads --take --print --json --digest --memory --step-time"),
    ],
)
def test_help(pipec, command, words):
    text = pipec(*command, "--help").stdout
    assert [word for word in words.split() if word not in text] == []


def test_check_prints_element_types(pipec, program):
    assert pipec("check", program).stdout.splitlines() == [
        "numbers(count: i64, step: i64 = 1) -> i64[?]",
        "halves() -> {value: f32}",
    ]


def test_check_accepts_a_file_of_functions(pipec):
    assert pipec("check", pipec.write("fn twice(x: i64) -> i64 { x * 2 }")).stdout == ""
    assert "defines no pipeline" in pipec.error("run", "program.pipe", status=1)


@pytest.mark.parametrize("command", [["check"], ["run"], ["explain"], ["build", "-o", "out.so"]])
def test_faulty_program(pipec, command):
    program = pipec.main("range(3).bacth(2)")
    first, line, caret = pipec.error(*command, program, status=1).splitlines()[:3]
    assert first.startswith("program.pipe:2:12: error: ")
    assert "batch" in first
    assert line.index("bacth") == caret.index("^")
    assert [path.name for path in pipec.folder.iterdir()] == [program]


def test_an_artifact_serves_every_pipeline_and_parameter(pipec, program):
    pipec("build", program, "-o", "any-name")
    (pipec.folder / program).unlink()
    assert pipec.outputs("any-name", *NUMBERS) == [[0, 1, 2, 3], [4, 5]]
    assert pipec.outputs("any-name", *NUMBERS, "-p", "step=-2") == [[0, -2, -4, -6], [-8, -10]]
    assert pipec.outputs("any-name", "--pipeline=halves")[1] == {"value": 0.5}
    assert "halves" in pipec.error("run", "any-name", status=2)
    assert "needs the source" in pipec.error("explain", "any-name", status=2)
    assert "no effect" in pipec("run", "any-name", *NUMBERS, "-O0").stderr
    assert [path.name for path in pipec.folder.iterdir()] == ["any-name"]


def test_a_cut_artifact_is_named(pipec, program):
    pipec("build", program, "-o", "cut.so")
    artifact = pipec.folder / "cut.so"
    artifact.write_bytes(artifact.read_bytes()[:1000])
    assert "cut.so" in pipec.error("run", "cut.so", *NUMBERS, status=1)


def test_a_failed_build_keeps_the_old_artifact(pipec):
    (pipec.folder / "out.so").write_text("old")
    pipec("build", pipec.main("range("), "-o", "out.so", status=1)
    assert (pipec.folder / "out.so").read_text() == "old"


@pytest.mark.parametrize(
    ("stage", "text"), [("pipe", "pipe.map"), ("opt", "pipe.prefetch"), ("llvm", "@pipec_artifact")]
)
def test_emit(pipec, program, stage, text):
    assert text in pipec("build", program, f"--emit={stage}").stdout


def test_emit_covers_all_pipelines_unless_one_is_named(pipec, program):
    everything = json.loads(pipec("build", program, "--emit=plan").stdout)
    assert [plan["name"] for plan in everything["pipelines"]] == ["numbers", "halves"]
    pipec("build", program, "--emit", "plan", "--pipeline", "halves", "-o", "plan.json")
    one = json.loads((pipec.folder / "plan.json").read_text())
    assert [plan["name"] for plan in one["pipelines"]] == ["halves"]


def test_explain_takes_the_options_of_run(pipec, program):
    assert "halves" in pipec("explain", program).stdout
    text = pipec("explain", program, *NUMBERS, "--threads", 2, "--json").stdout
    assert "program.pipe:2:" in text
    assert "halves" not in text


def test_options_may_precede_the_file(pipec, program):
    assert pipec("run", "--print", *NUMBERS, program).stdout == "[0,1,2,3]\n[4,5]\n"


def test_take_counts_over_all_epochs(pipec, program):
    first, second = [0, 1, 2, 3], [4, 5]
    assert pipec.outputs(program, *NUMBERS, "--epochs", 9, "--take", 3) == [first, second, first]
    assert pipec.outputs(program, *NUMBERS, "--take", 3) == [first, second]
    assert pipec.outputs(program, *NUMBERS, "--take", 0) == []


def test_parameters_of_each_kind(pipec):
    program = pipec.main(
        "range(1).map(i => (name, rate, flag, weights))",
        "name: string, rate: f32, flag: bool, weights: f32[?]",
    )
    bindings = ["-p", "name=[a=b], c", "-p", "rate=2", "-p", "flag=true", "-p", "weights=[0.5,2]"]
    assert pipec.outputs(program, *bindings) == [["[a=b], c", 2.0, True, [0.5, 2.0]]]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("", "check, build, run, explain"),
        ("launch program.pipe", "'launch' check, build, run, explain"),
        ("run", "FILE"),
        ("run absent.pipe", "absent.pipe No such file"),
        ("check .", "folder"),
        ("run program.pipe", "--pipeline numbers, halves"),
        ("run program.pipe --pipeline numbres", "'numbres' numbers, halves"),
        ("run program.pipe --thread 2", "'--thread' --threads"),
        ("run program.pipe other.pipe", "'other.pipe'"),
        ("run program.pipe --threads", "--threads needs a value"),
        ("run program.pipe --threads 0", "--threads '0'"),
        ("run program.pipe --epochs two", "--epochs 'two'"),
        ("run program.pipe --seed -1", "--seed '-1'"),
        ("run program.pipe --memory 5Q", "--memory 512M '5Q'"),
        ("run program.pipe --step-time 10", "--step-time 10ms"),
        ("run program.pipe -O3", "0, 2 '3'"),
        ("run program.pipe -p count", "NAME=VALUE"),
        ("run program.pipe --pipeline numbers", "count"),
        ("run program.pipe --pipeline numbers -p count=1 -p stride=2", "stride step"),
        ("run program.pipe --pipeline numbers -p count=many", "count i64 many"),
        ("run program.pipe --pipeline numbers -p count=1.5", "count i64"),
        ("run program.pipe --pipeline numbers -p count=1 --rank 2 --world 2", "rank"),
        ("build program.pipe", "-o --emit"),
        ("build program.pipe --emit=wasm", "pipe, opt, plan, llvm, device-llvm, ptx 'wasm'"),
        ("build program.pipe -o absent/out.so", "absent/out.so"),
        ("build program.pipe -o .", "regular file"),
        ("build program.pipe -o ./program.pipe", "overwrite"),
    ],
)
def test_wrong_call(pipec, program, arguments, words):
    result = pipec(*arguments.split(), status=2)
    assert [word for word in ["error:", *words.split()] if word not in result.stderr] == []
    assert result.stdout == ""


@pytest.mark.parametrize("command", [[], ["run"]])
def test_help_is_a_command_too(pipec, command):
    assert pipec("help", *command).stdout == pipec(*command, "--help").stdout != ""
