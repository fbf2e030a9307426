"""pipec.ray against a local loader, on a Ray cluster of one node. Each actor costs a process."""

import concurrent.futures
import hashlib
import itertools
import os
import signal
import tempfile
import threading
import warnings
from pathlib import Path

import numpy as np
import pipec
import pytest

# Ray reads these when it is imported. The first binds it to loopback.
os.environ |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
ray = pytest.importorskip("ray")

import pipec.ray  # noqa: E402

CPUS = 4

PHOTOS = """
    import "std/vision.pipe"
    pipeline train(root: string) {
      image_folder(root)
        .shuffle()
        .repeat(7)
        .distribute("pad")
        .map(file => {
          let view = random_flip(random_resized_crop(decode_image(file.data), [48, 48]))
          {image: normalize(view, 127.0, 58.0), about: (file.path, file.label)}
        })
        .batch(5)
    }
"""
NUMBERS = """
    extern pure fn work(i: i64) -> u8[?]
    pipeline main(count: i64) { range(count).map(work) }
"""


@pytest.fixture(scope="module", autouse=True)
def cluster():
    # The paths of Ray's sockets must be short.
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home,
        pytest.MonkeyPatch.context() as patch,
    ):
        # Without this file Ray asks the metadata servers of three clouds where it runs, even with
        # usage statistics off. It asks one about TPUs too, unless told that there are none.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        patch.setenv("HOME", home)
        # Other tests may be using every core.
        patch.setenv("RAY_worker_niceness", "0")
        assert ray.util.get_node_ip_address() == "127.0.0.1"
        ray.init(
            address="local",
            num_cpus=CPUS,
            num_gpus=0,
            resources={"TPU": 0},
            include_dashboard=False,
            object_store_memory=200 << 20,
            _temp_dir=home,
        )
        yield
        ray.shutdown()


def spell(value):
    """Types, shapes and bits."""
    if isinstance(value, dict):
        return {name: spell(member) for name, member in value.items()}
    if isinstance(value, tuple):
        return tuple(map(spell, value))
    if isinstance(value, bytes):
        return value
    content = value.tolist() if value.dtype.hasobject else value.tobytes()
    return type(value), value.dtype, value.shape, content


def digest(outputs):
    return [hashlib.sha256(repr(spell(output)).encode()).hexdigest() for output in outputs]


def lanes(loader):
    return loader._session._lanes


def await_calls(loader):
    for lane in lanes(loader):
        ray.get(lane.pending())


def kill_actor(loader, index):
    os.kill(
        ray.get(lanes(loader)[index].actor.__ray_call__.remote(lambda _: os.getpid())),
        signal.SIGKILL,
    )


@pytest.mark.parametrize("actors", [1, 3])
def test_outputs_and_states_equal_a_local_run(photos, actors):
    options = {"params": {"root": photos}, "seed": 7}
    local = pipec.load(PHOTOS, **options)
    with pipec.ray.load(PHOTOS, actors=actors, **options) as remote:
        assert (len(remote), remote.classes, remote.fields) == (17, local.classes, local.fields)

        def compare(count=None):
            outputs = [list(itertools.islice(loader, count)) for loader in (remote, local)]
            assert digest(outputs[0]) == digest(outputs[1])
            assert remote.epoch == local.epoch
            return outputs[0]

        kept = compare()
        compare()
        assert remote.stats()["samples"] == local.stats()["samples"] == 2 * 84
        compare(4)  # It is left early.
        compare()
        for loader in (remote, local):
            loader.set_epoch(1)
        compare()

        for position in (1, 2, 3, 17):
            compare(position)
            states = remote.state_dict(), local.state_dict()
            epoch = local.epoch
            for loader, state in zip((local, remote), states, strict=True):
                loader.set_epoch(50)
                loader.load_state_dict(state)
                loader.set_epoch(epoch)
            assert len(compare()) == 17 - position

        with pytest.raises(pipec.DataError, match="saved with the seed 0, but this run has"):
            remote.load_state_dict(pipec.load(PHOTOS, params={"root": photos}).state_dict())
        compare()

    assert kept[0]["image"].flags.writeable
    assert digest(kept) == digest(pipec.load(PHOTOS, **options))
    with pytest.raises(pipec.UsageError, match="closed"):
        iter(remote)


def test_moves_while_calls_are_queued():
    program = "pipeline main() { range(9).map(i => i + 100 * epoch()) }"
    with pipec.ray.load(program, actors=2, stall_timeout=120) as remote:
        for move in range(100):
            epoch, count = move % 7, move % 9 + 1
            remote.set_epoch(epoch)
            assert list(itertools.islice(remote, count)) == [100 * epoch + i for i in range(count)]


def test_threads_may_share_a_pass():
    program = "pipeline main() { range(300) }"
    with (
        pipec.ray.load(program, actors=2, window=1, close_timeout=0) as remote,
        concurrent.futures.ThreadPoolExecutor() as pool,
    ):
        shares = pool.map(list, [iter(remote)] * 4)
        assert sorted(itertools.chain(*shares)) == list(range(300))


def test_a_relative_path_starts_at_the_trainers_folder(tmp_path, monkeypatch):
    (tmp_path / "README.md").write_text("the trainer's\n")
    monkeypatch.chdir(tmp_path)
    with pipec.ray.load('pipeline main() { text_lines("README.md") }', actors=1) as remote:
        assert list(remote) == [b"the trainer's"]


def test_the_work_of_a_killed_actor_is_redone(photos):
    options = {"params": {"root": photos}}
    local = pipec.load(PHOTOS, **options)
    # In so small a window, each call holds one output.
    with pipec.ray.load(PHOTOS, actors=3, window="1M", **options) as remote:
        outputs = []
        for _ in range(3):
            for output in remote:
                outputs.append(output)
                if len(outputs) in (4, 30):
                    kill_actor(remote, 1)
        assert digest(outputs) == digest(itertools.chain(local, local, local))
        assert remote.stats()["actor_restarts"] >= 1
        assert remote.stats()["outputs"] == 51


def test_an_actor_that_dies_among_queued_calls_loses_nothing(tmp_path):
    def work(i):
        if i == 31 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return np.full(1 << 20, i, np.uint8)

    options = {"params": {"count": 60}, "externs": {"work": work}, "memory": "4M"}
    with pipec.ray.load(NUMBERS, actors=2, **options) as remote:
        assert [output[-1] for output in remote] == list(range(60))
    assert (tmp_path / "died").exists()


def test_an_actor_that_keeps_dying_is_an_error():
    options = {"params": {"count": 1}, "externs": {"work": lambda _: os._exit(1)}}
    with (
        pipec.ray.load(NUMBERS, actors=1, max_restarts=1, **options) as remote,
        pytest.raises(pipec.Error, match="the actor 0 of 1 has failed"),
    ):
        list(remote)


def test_the_rank_comes_from_the_trainer_and_the_world_may_change(photos, monkeypatch):
    options = {"params": {"root": photos}}
    saver = pipec.load(PHOTOS, rank=0, world=3, **options)
    next(iter(saver))
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("WORLD_SIZE", "2")
    local = pipec.load(PHOTOS, **options)
    with pipec.ray.load(PHOTOS, actors=2, **options) as remote:
        assert (remote.rank, remote.world) == (1, 2)
        for loader in (local, remote):
            loader.load_state_dict(saver.state_dict())
        for length in (7, 9):
            outputs = digest(remote)
            assert (outputs, len(outputs)) == (digest(local), length)


def test_a_trainer_that_pauses_stops_the_actors(tmp_path):
    log = tmp_path / "log"

    def work(_):
        with log.open("a") as file:
            file.write(".")
        return np.zeros(1 << 20, np.uint8)

    options = {"params": {"count": 1000}, "externs": {"work": work}, "memory": "4M"}
    with pipec.ray.load(NUMBERS, actors=2, window="5M", **options) as remote:
        outputs = iter(remote)
        for delivered in (10, 20):
            for _ in range(10):
                next(outputs)
            await_calls(remote)
            assert [len(lane._calls) for lane in lanes(remote)] == [2, 2]
            # Beyond the window, each actor has its budget and the calls that were running.
            assert delivered < len(log.read_text()) <= delivered + 4 + 2 * (4 + 8)


def test_small_outputs_share_calls_and_the_next_epoch_is_fetched_ahead():
    program = "pipeline main() { range(3000).map(i => i + 10000 * epoch()) }"
    with pipec.ray.load(program, actors=1, epochs=2) as remote:
        assert list(remote) == list(range(3000))
        (lane,) = lanes(remote)
        assert lane.answers < 1000
        await_calls(remote)
        ahead = [event for call in lane._calls for event in call.future.result().events]
        assert ahead[0].fields == [10000]

        remote.set_epoch(1)
        assert list(remote) == list(range(10000, 13000))
        assert remote._session._moves == 1, "naming the next epoch dropped what was fetched"
        assert not any(call.future.result().events for call in lane._calls), "past `epochs`"
        assert next(iter(remote)) == 20000


def test_a_failure_keeps_its_place_and_its_cause():
    def work(i):
        if i == 5:
            raise KeyError("no five")
        return np.array([i], np.uint8)

    def read_to_failure(loader):
        outputs = []
        with pytest.raises(pipec.ExternError) as failure:
            outputs.extend(output[0] for output in loader)
        return outputs, str(failure.value), failure.value.location, failure.value.__cause__

    options = {"params": {"count": 9}, "externs": {"work": work}}
    expected = read_to_failure(pipec.load(NUMBERS, **options))
    with pipec.ray.load(NUMBERS, actors=2, **options) as remote:
        *found, cause = read_to_failure(remote)
        assert found == [[0, 1, 2, 3, 4], *expected[1:3]]
        assert (type(cause), cause.args) == (KeyError, ("no five",))
        assert 'raise KeyError("no five")' in cause.__notes__[0]
        assert read_to_failure(remote)[0] == []
        remote.set_epoch(0)
        assert read_to_failure(remote)[0] == [0, 1, 2, 3, 4]


def test_damage_at_the_end_of_a_file_keeps_its_place(tmp_path):
    (tmp_path / "records").write_bytes(bytes(range(23)))
    program = "pipeline main(path: string) { fixed_records(path, 2).batch(2) }"

    def run(load, **options):
        outputs = []
        with (
            pytest.raises(pipec.DataError) as failure,
            load(program, params={"path": tmp_path / "records"}, **options) as loader,
        ):
            outputs.extend(map(spell, loader))
        return outputs, str(failure.value)

    assert run(pipec.ray.load, actors=1) == run(pipec.load)


def test_an_actor_that_finds_other_data_is_refused(tmp_path):
    for index in range(50):
        (tmp_path / f"{index:02}").touch()
    program = "pipeline main(glob: string) { list_files(glob) }"
    with pipec.ray.load(program, params={"glob": f"{tmp_path}/*"}, actors=1) as remote:
        (tmp_path / "new").touch()
        kill_actor(remote, 0)
        with pytest.raises(pipec.DataError, match="another data set"):
            list(remote)


def test_each_warning_comes_once(tmp_path, photos):
    for name in ("2", "10"):
        (tmp_path / name).symlink_to(photos / "ants")
    program = "pipeline main(root: string) { image_folder(root).map(file => file.label) }"

    def heard(load, **options):
        with warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            with load(program, params={"root": tmp_path}, **options) as loader:
                assert list(loader) == [0] * 4 + [1] * 4
        return [str(it.message) for it in said if it.category is pipec.PipelineWarning]

    expected = heard(pipec.load)
    assert len(expected) == 1
    assert heard(pipec.ray.load, actors=2) == expected


def test_only_one_actor_can_run_what_cannot_be_divided():
    program = "pipeline main() { range(12).map(i => 60 // (i % 5)).ignore_errors().shuffle(4) }"
    with pytest.raises(pipec.UsageError) as expected:
        pipec.load(program, parts=2)
    with pytest.raises(pipec.UsageError, match="cannot be divided into 2 parts") as refusal:
        pipec.ray.load(program, actors=2)
    assert str(refusal.value) == str(expected.value)

    def run(load, **options):
        skips = []
        with (
            pytest.warns(pipec.PipelineWarning),
            load(program, on_skip=skips.append, **options) as loader,
        ):
            with pytest.raises(TypeError, match="not known"):
                len(loader)
            return list(loader), loader.stats()["skipped"], skips[:3]

    assert run(pipec.ray.load, actors=1) == run(pipec.load)


@pytest.mark.parametrize("output", ["torch", "jax"])
def test_kinds_of_output(output):
    pytest.importorskip(output)
    program = """
        pipeline main(table: f32[?, 2]) {
          from_slices(table).map(row => (bf16(row), i32(row[0]), row > 2.0)).to_device()
        }
    """
    options = {"params": {"table": np.arange(6, dtype=np.float32).reshape(3, 2)}, "output": output}

    def fields(loader):
        return [(type(it), it.dtype, it.tolist()) for row in loader for it in row]

    with pytest.warns(pipec.PipelineWarning, match="on the host"):
        remote = pipec.ray.load(program, actors=1, **options)
    with remote, warnings.catch_warnings(action="ignore"):
        assert remote.device is None
        assert fields(remote) == fields(pipec.load(program, **options))


def test_an_artifact_is_sent_and_a_dropped_loader_frees_its_cpus(tmp_path):
    artifact = tmp_path / "main.so"
    artifact.write_bytes(pipec.build("pipeline main() { range(3) }").read_bytes())
    for _ in range(2):
        remote = pipec.ray.load(artifact, actors=1, threads=CPUS, stall_timeout=120)
        assert next(iter(remote)) == 0
        del remote


def test_a_cluster_that_is_too_small_is_named():
    with (
        pytest.warns(pipec.PipelineWarning, match="waiting for a place in the cluster"),
        pytest.raises(pipec.Error, match=rf"has not answered for 1 s.* of {CPUS} CPUs are free"),
    ):
        options = {"threads": CPUS + 1, "stall_warning": 0.2, "stall_timeout": 1}
        pipec.ray.load("pipeline main() { range(3) }", actors=1, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"actors": 0}, "actors must be a whole number from 1 on, but is 0"),
        ({"parts": 2}, "divided among the actors already"),
        ({"require_device": True}, "the actors deliver on the host"),
        ({"window": "much"}, "window needs a number of bytes"),
        ({"externs": {"work": threading.Lock()}}, "must be picklable"),
    ],
    ids=["actors", "parts", "device", "window", "pickle"],
)
def test_wrong_calls(options, message):
    with pytest.raises(pipec.UsageError, match=message):
        pipec.ray.load(NUMBERS, **{"actors": 1, **options})
