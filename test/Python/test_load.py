"""pipec.load, its options and errors, and a loader's epochs and states."""

import io
import json
import pickle
import subprocess
import sys
import threading
import warnings
import weakref

import numpy as np
import pipec
import pytest
from pipec._compiler import COMMAND

PROGRAM = """
pipeline count(n: i64 = 10) { range(n).shuffle().batch(4) }
pipeline odd() { range(10).filter(i => i % 2 == 1) }
pipeline dealt() { range(24).shuffle().distribute().batch(2) }
pipeline filtered() { range(24).distribute().filter(i => i % 3 > 0) }
pipeline rows(x: f32[?, 3]) { from_slices(x) }
pipeline bytes(x: u8[?]) { from_slices(x) }
pipeline echo(flag: bool, real: f64, text: string, names: string[?]) {
  range(1).map(i => (flag, real, text, names))
}
pipeline faulty() { range(6).map(i => arange(4)[i]) }
pipeline skipping() { range(6).map(i => arange(4)[i]).ignore_errors() }
pipeline folder(root: string) { image_folder(root).map(s => s.label).batch(5) }
pipeline lines(path: string) { text_lines(path) }
"""
THREE = "pipeline main() { range(3) }"


@pytest.fixture(scope="module")
def artifact():
    with warnings.catch_warnings(action="ignore"):
        return pipec.build(PROGRAM)


def values(outputs):
    return [output.tolist() for output in outputs]


def test_a_program_is_a_path_an_artifact_or_text(tmp_path):
    path = tmp_path / "three.pipe"
    path.write_text(THREE)
    unnamed = tmp_path / "no-suffix"
    unnamed.write_bytes(pipec.build(path).read_bytes())
    for program in (path, str(path), pipec.build(path), unnamed, THREE):
        assert list(pipec.load(program)) == [0, 1, 2]
    assert list(pipec.load(source=THREE, opt_level=0)) == [0, 1, 2]


def test_text_imports_from_beside_its_name(tmp_path):
    (tmp_path / "size.pipe").write_text("const SIZE = 2")
    text = 'import "size.pipe"\npipeline main() { range(SIZE) }'
    assert list(pipec.load(source=text, source_name=tmp_path / "main.pipe")) == [0, 1]


def test_an_artifact_that_is_built_anew_is_read_anew(tmp_path):
    path = tmp_path / "main.so"
    path.write_bytes(pipec.build(THREE).read_bytes())
    first = pipec.load(path)
    path.unlink()
    path.write_bytes(pipec.build("pipeline other() { range(1).map(i => {a: i}) }").read_bytes())
    assert list(pipec.load(path)) == [{"a": 0}]
    assert list(first) == [0, 1, 2]


def test_the_output_is_that_of_the_command(artifact):
    options = ["--pipeline", "count", "--seed", "7", "--epochs", "2", "--print"]
    printed = subprocess.check_output([COMMAND, "run", artifact, *options])
    loader = pipec.load(artifact, "count", seed=7, threads=3, memory="1.5M")
    assert values(loader) + values(loader) == [json.loads(line) for line in printed.splitlines()]
    assert loader.threads == 3


def test_a_compile_error_has_its_place_and_can_be_pickled():
    with pytest.raises(pipec.CompileError, match=r"(?s)bad.pipe:2:3: error: .*rnage.*\^") as caught:
        pipec.load(source="pipeline main() {\n  rnage(3)\n}", source_name="bad.pipe")
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), str(copy)) == (pipec.CompileError, str(caught.value))
    assert copy.location == "bad.pipe:2:3"


def test_a_warning_of_the_compiler_names_the_caller():
    with pytest.warns(pipec.PipelineWarning, match="cache") as caught:
        pipec.load("pipeline main() { range(3).map(i => random_uniform()).cache() }")
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pipeline": None}, "name one with pipeline=; the program has 'count', 'odd'"),
        ({"pipeline": "cuont"}, "there is no pipeline 'cuont'"),
        ({"source": THREE}, "either the path"),
        ({"opt_level": 0}, "is compiled already"),
        ({"approximate": True}, "is compiled already"),
        ({"opt_level": 3}, "opt_level must be 0 or 2"),
        ({"params": [1]}, "params must be a dict by name, but is a value of the type list"),
        ({"externs": print}, "externs must be a dict by name"),
        ({"on_skip": True}, "on_skip must be a function, but is True"),
        ({"params": {"n": np.longdouble(1.5)}}, "the float 1.5 is not an integer"),
        ({"output": "tf"}, "output must be 'numpy'"),
        ({"seed": -1}, "seed must be an integer from 0 to 18446744073709551615, but is -1"),
        ({"threads": 1.5}, "threads must be an integer"),
        ({"threads": 0}, "threads must be from 1"),
        ({"memory": "lots"}, "memory needs a number of bytes or a size such as '512M'"),
        ({"device": "tpu"}, "device needs an ordinal"),
        ({"rank": 2, "world": 2}, "rank must be from 0 to 1"),
        ({"require_device": True}, "has no to_device"),
        ({"plugins": ["absent.so"]}, "cannot load the plugin 'absent.so'"),
        ({"params": {"m": 1}}, "'m'"),
        ({"params": {"n": 1.5}}, "'n' has type i64, but the float 1.5 is not an integer"),
        ({"params": {"n": None}}, "'n' has type i64, but None is no number"),
        ({"params": {"n": 2**63}}, "9223372036854775808 is out of range"),
        ({"pipeline": "bytes", "params": {"x": np.array([1, 256])}}, "256 is out of range"),
        ({"pipeline": "bytes", "params": {"x": np.ones(2)}}, "float64 does not convert to u8"),
        ({"pipeline": "rows", "params": {"x": np.ones((2, 4))}}, r"'x' has type f32\[\?, 3\]"),
        ({"pipeline": "rows", "params": {"x": np.full((1, 3), 1e300)}}, "out of the range of f32"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(artifact, options, message):
    with pytest.raises(pipec.UsageError, match=message):
        pipec.load(artifact, **{"pipeline": "count", **options})


def test_a_path_is_no_source(tmp_path):
    with pytest.raises(pipec.UsageError, match="source must be the text of a program"):
        pipec.load(source=tmp_path / "main.pipe")


@pytest.mark.parametrize("epoch", [-1, 1.0, "1", None, 2**70])
def test_a_wrong_epoch_is_named(artifact, epoch):
    with pytest.raises(pipec.UsageError, match=f"the epoch must be .*, but is {epoch!r}"):
        pipec.load(artifact, "count").set_epoch(epoch)


@pytest.mark.parametrize("name", ["absent.pipe", "absent.so", "-absent"])
def test_a_missing_program_is_named(name):
    with pytest.raises(pipec.Error, match=name):
        pipec.load(name)


def test_parameters_of_each_kind(artifact, tmp_path):
    names = np.array(["a", "é"])
    params = {"flag": np.True_, "real": 2, "text": tmp_path, "names": names}
    [(flag, real, text, echoed)] = pipec.load(artifact, "echo", params=params)
    assert (flag, real, text) == (True, 2.0, bytes(tmp_path))
    assert echoed.tolist() == [b"a", "é".encode()]


def test_an_array_is_borrowed_for_as_long_as_it_is_needed(artifact):
    table = np.arange(12, dtype=np.float32).reshape(4, 3).copy()
    address, alive = table.ctypes.data, weakref.ref(table)
    rows = list(pipec.load(artifact, "rows", params={"x": table}))
    del table
    assert [row.ctypes.data for row in rows] == [address + 12 * index for index in range(4)]
    assert rows[3].tolist() == [9, 10, 11]
    del rows
    assert alive() is None


def test_an_array_of_another_type_or_layout_is_converted(artifact):
    table = np.arange(12).reshape(3, 4).T
    for given in (table, table.astype(">f4"), table.astype(np.float32), table.tolist()):
        assert values(pipec.load(artifact, "rows", params={"x": given})) == table.tolist()


def test_each_pass_is_the_next_epoch(artifact):
    loader = pipec.load(artifact, "count")
    epochs = [values(loader) for _ in range(3)]
    assert epochs[0] != epochs[1] != epochs[2]
    assert loader.epoch == 3
    loader.set_epoch(0)
    left = iter(loader)
    assert next(left).tolist() == epochs[0][0]
    ended = iter(loader)
    assert values(ended) == epochs[1]
    assert values(ended) == []
    with pytest.raises(pipec.UsageError, match="a later one began"):
        next(left)
    assert (loader.stats()["outputs"], loader.stats()["samples"]) == (13, 44)


def test_the_length_where_it_is_known(artifact, tmp_path):
    assert len(pipec.load(artifact, "count")) == 3
    assert pipec.load(artifact, "count", params={"n": 0})
    (tmp_path / "text").write_text("a\nb\n")
    assert len(pipec.load(artifact, "lines", params={"path": tmp_path / "text"})) == 2
    loader = pipec.load(artifact, "odd")
    with pytest.raises(TypeError, match="'odd' is not known"):
        len(loader)
    assert loader
    assert list(loader) == [1, 3, 5, 7, 9]


def test_parts_take_turns(artifact):
    whole = values(pipec.load(artifact, "count"))
    assert values(pipec.load(artifact, "count", part=0, parts=2)) == whole[::2]
    assert values(pipec.load(artifact, "count", part=1, parts=2)) == whole[1::2]


def test_a_closed_loader_keeps_its_facts(artifact, photos):
    with pipec.load(artifact, "folder", params={"root": photos}) as loader:
        labels = next(iter(loader))
    assert loader.closed
    assert loader.classes == ["ants", "bees", "cats"]
    assert loader.fields == {"": "i64[?]"}
    assert loader.stats()["samples"] == 5
    assert labels.tolist() == [0, 0, 0, 0, 1]
    loader.close()
    for use in (iter, len, pipec.Loader.state_dict):
        with pytest.raises(pipec.UsageError, match="closed"):
            use(loader)


def test_faulty_data_is_raised_in_its_place(artifact):
    outputs = iter(pipec.load(artifact, "faulty"))
    assert [next(outputs) for _ in range(4)] == [0, 1, 2, 3]
    with pytest.raises(pipec.DataError, match="index 4") as caught:
        next(outputs)
    assert pickle.loads(pickle.dumps(caught.value)).location.startswith("<source>:11:")


def test_skips_are_reported_in_the_consumers_thread(artifact):
    threads = []
    loader = pipec.load(
        artifact, "skipping", epochs=1, on_skip=lambda _: threads.append(threading.current_thread())
    )
    with warnings.catch_warnings(action="ignore"):
        assert list(loader) == [0, 1, 2, 3]
    assert threads == [threading.current_thread()] * 2
    assert loader.stats()["skipped"] == 2


def test_a_warning_of_the_runtime_names_the_caller(artifact, tmp_path, photos):
    for name in ("2", "10"):
        (tmp_path / name).symlink_to(photos / "ants")
    with pytest.warns(pipec.PipelineWarning, match="sorted as text") as caught:
        list(pipec.load(artifact, "folder", params={"root": tmp_path}))
    assert caught[0].filename == __file__


def through_torch(state):
    torch = pytest.importorskip("torch")
    torch.save(state, file := io.BytesIO())
    return torch.load(io.BytesIO(file.getvalue()), weights_only=True)


STORES = {
    "json": lambda state: json.loads(json.dumps(state)),
    "pickle": lambda state: pickle.loads(pickle.dumps(state)),
    "torch": through_torch,
}


@pytest.mark.parametrize("store", STORES)
def test_a_state_survives_being_stored(artifact, store):
    loader = pipec.load(artifact, "count")
    loader.set_epoch(4)
    outputs = iter(loader)
    next(outputs)
    resumed = pipec.load(artifact, "count")
    resumed.load_state_dict(STORES[store](loader.state_dict()))
    assert resumed.epoch == 4
    resumed.set_epoch(4)
    assert values(resumed) == values(outputs)


def test_a_state_has_a_shared_key_only_if_any_rank_can_use_it(artifact):
    def keys(pipeline):
        return [[*pipec.load(artifact, pipeline, rank=r, world=2).state_dict()] for r in (0, 1)]

    assert keys("dealt") == [["state"], ["state"]]
    assert keys("filtered") == [["rank_0"], ["rank_1"]]
    first, second = (pipec.load(artifact, "filtered", rank=r, world=2) for r in (0, 1))
    second.load_state_dict(first.state_dict() | second.state_dict())
    with pytest.raises(pipec.DataError, match="saved by rank 0, but this is rank 1"):
        second.load_state_dict(first.state_dict())


@pytest.mark.filterwarnings("ignore:torch.distributed is")
def test_a_loader_is_stateful_for_torch(artifact, tmp_path):
    checkpoint = pytest.importorskip("torch.distributed.checkpoint")
    loader = pipec.load(artifact, "dealt", rank=1, world=2)
    seen = values([next(iter(loader)), next(iter(pipec.load(artifact, "dealt", world=2)))])
    checkpoint.save({"loader": loader}, checkpoint_id=tmp_path)
    for rank in range(5):
        resumed = pipec.load(artifact, "dealt", rank=rank, world=5)
        checkpoint.load({"loader": resumed}, checkpoint_id=tmp_path)
        seen += values(resumed)
    assert sorted(np.concatenate(seen)) == list(range(24))


def test_a_device_without_a_transfer_is_pointed_out(artifact):
    with pytest.warns(pipec.PipelineWarning, match=r"'count' has no to_device\(\)"):
        pipec.load(artifact, "count", device="cuda:0")


def test_a_foreign_state_is_refused(artifact):
    loader = pipec.load(artifact, "count")
    for state, message in [
        (pipec.load(artifact, "count", seed=1).state_dict(), "the seed 1"),
        ({"model": 1}, r"its keys are \['model'\]"),
        ({"state": "é?"}, "damaged"),
        (b"", "a state is a dict"),
    ]:
        with pytest.raises(pipec.DataError, match=message):
            loader.load_state_dict(state)
    with pytest.raises(TypeError, match="state_dict"):
        pickle.dumps(loader)


def test_the_stub_lists_what_the_extension_has():
    stub = (COMMAND.parents[1] / "_native.pyi").read_text()
    native = sys.modules["pipec._native"]
    for owner in (native.Artifact, native.Session, native.Tensor):
        for name in vars(owner):
            assert name.startswith("_") or f"def {name}(" in stub, name
