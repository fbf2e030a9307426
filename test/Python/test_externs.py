"""Python's callables, generators and collections as externs."""

import collections
import gc
import pickle
import threading
import traceback
import warnings
import weakref

import numpy as np
import pipec
import pytest

PROGRAM = """
extern source numbers(n: i64) -> i64
extern source table() -> i64
extern source records() -> {id: i32, text: string, pair: (f32, bool)}
extern pure fn twice(x: i64) -> i64
extern fn note(x: i64)
extern pure fn small(x: i64) -> u8[2]
extern pure fn mirror(r: {a: f32[?], b: (string, bool)}, names: string[?], h: f16)
  -> (f32[?], string[?], f16)
extern pure fn brain(x: bf16[?]) -> bf16[?]

pipeline streamed(n: i64 = 4) { numbers(n).map(twice) }
pipeline picked() { table().shard(400, 0).shuffle() }
pipeline whole() { table() }
pipeline structured() { records() }
pipeline mapped(n: i64 = 4) { range(n).map(twice) }
pipeline forgiving(n: i64 = 4) { range(n).map(twice).ignore_errors() }
pipeline noted() { range(50).map(i => { note(i); i }) }
pipeline checked() { range(1).map(small) }
pipeline mirrored() {
  range(1).map(i => mirror({a: f32(arange(3)), b: ("text", true)}, ["x", "y"], f16(1.5)))
}
pipeline brainy() { range(1).map(i => f32(brain(bf16(arange(3))))) }
"""
WAIT_SECONDS = 60


@pytest.fixture(scope="module", params=[0, 2])
def load(request):
    artifact = pipec.build(PROGRAM, opt_level=request.param)
    return lambda pipeline, params=None, **externs: pipec.load(
        artifact, pipeline, params=params, externs=externs
    )


class Squares:
    def __init__(self, count=1000):
        self.count, self.fetched = count, []

    def __len__(self):
        return self.count

    def __getitem__(self, index):
        self.fetched.append(index)
        return index * index


def twice(x):
    return 2 * x


def test_a_source_is_a_generator_a_class_or_a_callable(load):
    def generator(n):
        yield from (i * i for i in range(n))

    for source in (generator, Squares, lambda n: Squares(n), lambda n: np.arange(n) ** 2):
        loader = load("streamed", numbers=source, twice=twice)
        assert [list(loader), list(loader)] == [[0, 2, 8, 18]] * 2


def test_a_collection_is_addressed(load):
    squares = Squares()
    for source in (squares, pipec.indexed(lambda: squares, concurrent=True)):
        squares.fetched.clear()
        with load("picked", table=source) as loader:
            assert len(loader) == 3
            assert set(loader) <= {index * index for index in squares.fetched}
        assert len(squares.fetched) < 30
    assert list(load("whole", table=[3, 1])) == [3, 1]


def test_an_iterator_serves_one_pass(load):
    loader = load("whole", table=(i for i in range(3)))
    assert list(loader) == [0, 1, 2]
    with pytest.raises(pipec.ExternError, match="can be read only once"):
        list(loader)


def test_a_torch_iterable_dataset_is_streamed(load):
    data = pytest.importorskip("torch.utils.data")

    class Stream(data.IterableDataset):
        def __len__(self):
            return 2

        def __iter__(self):
            return iter([5, 6])

    assert list(load("whole", table=Stream())) == [5, 6]


def test_a_record_is_found_by_its_names(load):
    row = collections.namedtuple("row", "text pair id")
    rows = [
        {"pair": (1, np.True_), "unused": None, "text": "é", "id": np.int64(7)},
        row("é".encode(), [1.0, True], 7),
        (7, "é", (np.float64(1), True)),
    ]
    expected = {"id": 7, "text": "é".encode(), "pair": (1.0, True)}
    assert list(load("structured", records=rows)) == [expected] * 3
    with pytest.raises(pipec.ExternError, match=r"its result lacks 'text'; it has \['id'\]"):
        list(load("structured", records=[{"id": 1}]))
    with pytest.raises(pipec.ExternError, match=r"result\['pair'\] must be a tuple of 2, but"):
        list(load("structured", records=[(1, "", 1.0)]))


def test_arguments_keep_their_structure_and_may_be_kept(load):
    calls = []

    def mirror(record, names, half):
        calls.append((record, names, half))
        return record["a"][::-1], [name.decode() * 2 for name in names], half

    [(numbers, names, half)] = load("mirrored", mirror=mirror)
    assert (numbers.tolist(), names.tolist(), half) == ([2, 1, 0], [b"xx", b"yy"], 1.5)
    record, _, half = calls[0]
    assert (record["a"].tolist(), record["b"], type(half)) == ([0, 1, 2], (b"text", True), float)


def test_bf16_passes_through(load):
    pytest.importorskip("ml_dtypes")
    [doubled] = load("brainy", brain=lambda x: x + x)
    assert doubled.tolist() == [0, 2, 4]


def test_an_impure_function_is_called_in_order(load):
    seen = []
    assert list(load("noted", note=seen.append)) == seen[:50] == list(range(50))


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ([1, 256], r"has type u8\[2\], but 256 is out of range \(0 to 255\)"),
        ([1, -1], "-1 is out of range"),
        ([1, 2**70], "is out of range"),
        ([1.0, 2.0], "an array of float64 does not convert to u8"),
        ([[1], [1, 2]], "is not an array"),
        (None, "None does not convert to u8"),
        ("ab", "a value of the type str does not convert"),
        ([], r"gave u8\[0\], but is declared"),
        ([1, 2, 3], r"gave u8\[3\], but is declared to give u8\[2\]"),
    ],
)
def test_a_wrong_result_is_named(load, result, message):
    with pytest.raises(pipec.DataError, match=f"'small'.*{message}|{message}.*'small'"):
        list(load("checked", small=lambda _: result))


@pytest.mark.parametrize(
    ("externs", "message"),
    [
        ({"numbers": range, "twcie": twice}, "'twice' has no definition.*'twcie'"),
        ({"numbers": range, "twice": 2}, "'twice' needs a callable, but is defined as 2"),
        ({"numbers": [1], "twice": twice}, "'numbers' takes arguments, so it needs a callable"),
    ],
)
def test_a_wrong_definition_is_named(load, externs, message):
    with pytest.raises(pipec.UsageError, match=message):
        load("streamed", **externs)


def test_an_exception_keeps_its_traceback(load):
    def fail_at_two(x):
        return {0: 0, 1: 2, 3: 6}[x]

    with pytest.raises(pipec.ExternError, match="'twice' failed: KeyError: 2") as caught:
        list(load("mapped", twice=fail_at_two))
    assert traceback.extract_tb(caught.value.__cause__.__traceback__)[-1].name == "fail_at_two"
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
    with warnings.catch_warnings(action="ignore"):
        assert list(load("forgiving", twice=fail_at_two)) == [0, 2, 6]


def test_an_exception_from_opening_keeps_its_cause(load):
    class Broken(Squares):
        def __len__(self):
            raise OSError("no disk")

    with pytest.raises(pipec.ExternError, match="OSError: no disk") as caught:
        load("whole", table=Broken())
    assert isinstance(caught.value.__cause__, OSError)


def test_skipped_exceptions_are_let_go(load):
    class FaultError(Exception):
        pass

    alive = weakref.WeakSet()

    def fail(x):
        alive.add(error := FaultError())
        raise error

    with warnings.catch_warnings(action="ignore"):
        loader = load("forgiving", {"n": 3000}, twice=fail)
        assert list(loader) == []
        loader.close()
    gc.collect()
    assert not alive


def test_a_generator_is_closed_in_its_own_thread():
    local, ends = threading.local(), []

    def numbers(n):
        local.mark = "kept"
        try:
            yield from range(n)
        finally:
            ends.append(getattr(local, "mark", None))

    externs = {"numbers": numbers, "twice": twice}
    with pipec.load(PROGRAM, "streamed", params={"n": 10**9}, externs=externs) as loader:
        next(iter(loader))
    assert ends == ["kept"]


def test_a_cycle_through_an_extern_is_collected(load):
    class Trainer:
        def __init__(self):
            self.loader = load("streamed", numbers=self.numbers, twice=self.twice)
            self.outputs = iter(self.loader)

        def numbers(self, n):
            yield from range(n)

        def twice(self, x):
            raise ValueError(self)

    trainer = Trainer()
    with pytest.raises(pipec.ExternError):
        next(trainer.outputs)
    collected = threading.Event()
    weakref.finalize(trainer, collected.set)
    del trainer
    assert any((gc.collect(), collected.wait(0.05))[1] for _ in range(20 * WAIT_SECONDS))


def test_dropping_a_loader_does_not_wait_for_its_externs():
    called, dropped, ended, woken = *(threading.Event() for _ in range(3)), []

    def numbers(n):
        yield 0
        called.set()
        woken.append(dropped.wait(WAIT_SECONDS))
        ended.set()

    outputs = iter(pipec.load(PROGRAM, "streamed", externs={"numbers": numbers, "twice": twice}))
    next(outputs)
    called.wait()
    del outputs
    dropped.set()
    ended.wait()
    assert woken[0]


def test_an_extern_may_ask_its_loader_but_not_move_it(load):
    def meddle(x):
        assert (loader.epoch, loader.stats()["outputs"]) == (0, 0)
        loader.set_epoch(1)

    loader = load("mapped", twice=meddle)
    with pytest.raises(pipec.ExternError, match="cannot move or read the loader that calls it"):
        list(loader)


def test_an_extern_may_read_another_loader(load):
    assert list(load("whole", table=load("mapped", twice=twice))) == [0, 2, 4, 6]


def test_a_plugin_serves_beside_python(build_folder):
    program = """
        extern source samples(count: i64) -> i64
        extern pure fn twice(x: i64) -> i64
        pipeline main() { samples(2).map(twice) }
    """
    plugin = build_folder / "lib" / "libpipec-sleepers.so"
    assert list(pipec.load(program, plugins=[plugin], externs={"twice": twice})) == [0, 2]
