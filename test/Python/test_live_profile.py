"""The profile of a loader in a live trainer."""

import json
import threading
import time

import pipec
import pytest

PROGRAM = """\
extern fn fetch(x: i64) -> i64
pipeline main() {
  range(20)
    .map(x => fetch(x))
    .batch(4)
}
"""


def load(fetch, **options):
    return pipec.load(PROGRAM, externs={"fetch": fetch}, epochs=1, **options)


def test_a_slow_extern_is_named_and_the_profile_outlasts_the_loader(tmp_path):
    with load(lambda x: time.sleep(0.03) or x, profile=True) as loader:
        assert len(list(loader)) == 5
    profile = loader.profile()
    assert profile.bottleneck.startswith("<source>:4: extern fetch ")
    assert str(profile).endswith(f"bottleneck: {profile.bottleneck}")
    assert profile == loader.profile()
    stages = {stage.name: stage for stage in profile.stages}
    assert (profile.samples, stages["map"].elements, stages["batch"].bytes) == (20, 20, 160)
    assert {part.name: part.calls for part in stages["map"].parts}["extern fetch"] == 20

    loader.write_timeline(tmp_path / "run.svg")
    loader.write_trace(tmp_path / "run.json")
    assert "extern fetch" in (tmp_path / "run.svg").read_text()
    events = json.loads((tmp_path / "run.json").read_text())["traceEvents"]
    assert sum(event["name"] == "map: extern fetch" for event in events) == 20


def test_a_slow_trainer_is_named_and_its_start_does_not_count():
    with load(lambda x: x, profile=True) as loader:
        assert loader.profile().step_seconds == 0
        for _ in loader:
            time.sleep(0.2)
        assert loader.profile().bottleneck == "consumer"


def test_another_thread_sees_a_call_that_has_not_returned():
    entered, may_return = threading.Event(), threading.Event()

    def fetch(x):
        entered.set()
        may_return.wait()
        return x

    with load(fetch, profile=True) as loader:
        trainer = threading.Thread(target=list, args=[loader])
        trainer.start()
        entered.wait()
        time.sleep(0.5)
        profile = loader.profile()
        may_return.set()
        trainer.join()
    assert profile.bottleneck.startswith("<source>:4: extern fetch ")


def test_an_extern_may_use_a_profiled_loader_of_its_own():
    def fetch(x):
        with pipec.load(inner, profile=True) as other:
            return x + len(list(other)) + other.profile().samples

    inner = pipec.build("pipeline main() { range(3).map(x => x + 1) }", opt_level=0)
    with load(fetch, profile=True) as loader:
        assert [x for batch in loader for x in batch] == list(range(6, 26))
        assert loader.profile().samples == 20


def test_a_profile_must_be_asked_for():
    with load(lambda x: x) as loader, pytest.raises(pipec.UsageError, match="profile=True"):
        loader.profile()


def test_the_time_between_passes_is_no_step():
    with pipec.load(PROGRAM, externs={"fetch": lambda x: x}, profile=True) as loader:
        assert len(list(loader)) == 5
        before = loader.profile().step_seconds
        time.sleep(0.01)
        assert loader.profile().step_seconds == before
        assert len(list(loader)) == 5


def test_work_between_passes_is_part_of_the_run():
    fetched = threading.Semaphore(0)

    def fetch(x):
        time.sleep(0.005)
        fetched.release()
        return x

    with pipec.load(PROGRAM, externs={"fetch": fetch}, epochs=2, profile=True) as loader:
        list(loader)
        # Part of the second epoch is made while the consumer is away.
        assert all(fetched.acquire(timeout=60) for _ in range(20 + 8))
        list(loader)
    profile = loader.profile()
    stage = next(stage for stage in profile.stages if stage.name == "map")
    waits = stage.input_wait_seconds + stage.thread_wait_seconds + stage.output_wait_seconds
    assert stage.busy_seconds + waits == pytest.approx(profile.seconds, rel=0.02)
