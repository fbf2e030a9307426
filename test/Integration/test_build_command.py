"""What `pipec build` offers to other tools: the standard input, depfiles and object files."""

import subprocess

import pytest

IMPORTER = 'import "size.pipe"\npipeline main() { range(SIZE) }'


def from_stdin(pipec, source, *arguments, status=0):
    with (pipec.folder / pipec.write(source, "text")).open() as text:
        return pipec(*arguments, stdin=text, status=status)


def test_the_standard_input_stands_for_a_named_file(pipec):
    (pipec.folder / "sub").mkdir()
    pipec.write("const SIZE = 3", "sub/size.pipe")
    named = ["-", "--source-name", "sub/train.pipe"]
    artifact = from_stdin(pipec, IMPORTER, "build", *named, "--to-cache").stdout.strip()
    assert pipec.outputs(artifact) == [0, 1, 2]
    assert "sub/train.pipe:1:" in from_stdin(pipec, "pipeline", "check", *named, status=1).stderr


def test_the_standard_input_imports_from_the_working_folder(pipec):
    pipec.write("const SIZE = 2", "size.pipe")
    assert from_stdin(pipec, IMPORTER, "run", "-", "--print").stdout == "0\n1\n"
    fault = from_stdin(pipec, "pipeline main() { rnage(2) }", "run", "-", status=1).stderr
    assert "<stdin>:1:19: error" in fault
    assert "rnage(2)" in fault


def test_make_reads_the_depfile(pipec):
    folder = pipec.folder / "a b#c$d"
    folder.mkdir()
    pipec.write('import "std/vision.pipe"\nconst SIZE = 2', folder / "size.pipe")
    program = pipec.write(IMPORTER, folder / "main.pipe")
    pipec("build", program, "-o", "my out.so", "--depfile", "out.d")
    assert "/std/vision.pipe" in (pipec.folder / "out.d").read_text()
    pipec.write("include out.d\nmy\\ out.so: ; false\n", "Makefile")

    def is_stale(*arguments):
        command = ["make", "--question", *arguments, "my out.so"]
        return {0: False, 1: True}[subprocess.call(command, cwd=pipec.folder)]

    assert not is_stale()
    assert is_stale(f"--what-if={folder}/size.pipe")
    (folder / "size.pipe").unlink()
    assert is_stale()


def test_no_output_overwrites_an_import(pipec):
    pipec.write("const SIZE = 2", "size.pipe")
    call = ["build", pipec.write(IMPORTER), "--symbol", "s", "-o", "out.o"]
    for option in ("-o", "--depfile"):
        assert "overwrite" in pipec.error(*call, option, "size.pipe", status=2)
    assert (pipec.folder / "size.pipe").read_text() == "const SIZE = 2"
    assert not (pipec.folder / "out.o").exists()


def test_an_object_file_defines_one_name(pipec):
    program = pipec.main("range(3).map(x => (bf16(x) / 3.0, f16(f64(x) % 1.5)))")
    pipec("build", program, "--symbol", "train", "-o", "train.o")
    command = ["nm", "--extern-only", "--format=just-symbols", pipec.folder / "train.o"]
    assert subprocess.check_output(command, text=True).split() == ["train"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--to-cache -o out.so", "cannot be combined"),
        ("--to-cache --depfile out.d", "--depfile needs -o"),
        ("--symbol 2nd -o out.o", "identifier of C, but got '2nd'"),
        ("--symbol a-b -o out.o", "identifier of C, but got 'a-b'"),
        ("--symbol a --emit=llvm", "cannot be combined"),
        ("--source-name a.pipe -o out.so", "is for the standard input"),
        ("--cpu avx2 -o out.so", "native, x86-64, x86-64-v2, x86-64-v3, x86-64-v4"),
    ],
)
def test_a_wrong_call_writes_nothing(pipec, arguments, message):
    program = pipec.main("range(2)")
    assert message in pipec.error("build", program, *arguments.split(), status=2)
    assert [path.name for path in pipec.folder.iterdir()] == [program]
