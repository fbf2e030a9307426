"""Loaders among threads, signals, forks, other frameworks and the interpreter's exit."""

import importlib.util
import os
import signal
import textwrap
import threading

import pipec
import pytest

PROGRAM = """
extern source numbers() -> i64
extern pure fn work(x: i64) -> i64

pipeline native(n: i64 = 64) { range(n).shuffle().map(i => fill([64, 64], f32(i))).batch(8) }
pipeline counted(n: i64) { range(n) }
pipeline called() { numbers().map(work) }
pipeline photos(root: string) {
  image_folder(root).map(s => resize(decode_image(s.data), [16, 16])).batch(12)
}
"""


@pytest.fixture(scope="module")
def artifact():
    return pipec.build(PROGRAM)


@pytest.fixture(scope="module", params=[0, 2])
def either_level(request):
    return pipec.build(PROGRAM, opt_level=request.param)


def interrupt():
    os.kill(os.getpid(), signal.SIGINT)


def test_ctrl_c_loses_no_output(either_level):
    handled = threading.Event()

    def numbers():
        yield 0
        waiting.wait()
        interrupt()
        handled.wait()
        yield from (1, 2)

    waiting, seen = threading.Event(), []
    loader = pipec.load(either_level, "called", externs={"numbers": numbers, "work": int}, epochs=1)
    outputs = iter(loader)
    seen.append(next(outputs))
    with pytest.raises(KeyboardInterrupt):
        waiting.set()
        next(outputs)
    handled.set()
    assert seen + list(outputs) == [0, 1, 2]


def test_ctrl_c_ends_a_slow_open(either_level):
    handled = threading.Event()

    def numbers():
        interrupt()
        handled.wait()
        return [1]

    with pytest.raises(KeyboardInterrupt):
        pipec.load(either_level, "called", externs={"numbers": pipec.indexed(numbers), "work": int})
    handled.set()


def test_a_signal_handler_may_save_the_state_during_a_wait(artifact):
    waiting, handled, states = threading.Event(), threading.Event(), []

    def numbers():
        yield 0
        if not handled.is_set():
            waiting.wait()
            os.kill(os.getpid(), signal.SIGUSR1)
            handled.wait()
        yield 1

    def save(*_):
        states.append(loader.state_dict())
        handled.set()

    loader = pipec.load(artifact, "called", externs={"numbers": numbers, "work": int})
    previous = signal.signal(signal.SIGUSR1, save)
    try:
        for _ in loader:
            waiting.set()
    finally:
        signal.signal(signal.SIGUSR1, previous)
    loader.load_state_dict(states[0])
    assert list(loader) == [1]


def test_threads_may_share_a_pass(artifact):
    loader = pipec.load(artifact, "counted", params={"n": 20000})
    outputs, seen = iter(loader), []

    def consume():
        for output in outputs:
            seen.append(int(output))
            if output % 1000 == 0:
                loader.state_dict()

    threads = [threading.Thread(target=consume) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(seen) == list(range(20000))
    assert loader.epoch == 1


def test_another_thread_may_close_a_waiting_loader(artifact):
    woken = threading.Event()

    def numbers():
        threading.Thread(target=loader.close).start()
        woken.wait()
        yield 0

    loader = pipec.load(artifact, "called", externs={"numbers": numbers, "work": int})
    with pytest.raises((pipec.CancelledError, pipec.UsageError), match=r"cancelled|closed"):
        list(loader)
    woken.set()


LEVELLING = """
    import os, sys, time, pipec

    def usage():
        status = dict(line.split(":") for line in open("/proc/self/status"))
        pages = int(status["RssAnon"].split()[0])
        return pages >> 10, int(status["Threads"]), len(os.listdir("/proc/self/fd"))

    def load():
        externs = {"numbers": lambda: range(64), "work": int}
        return pipec.load(sys.argv[1], sys.argv[2], externs=externs, threads=2)

    loader = load()
    step, count = {
        "epochs": (lambda: list(loader), 100),
        "iterators": (lambda: next(iter(loader)), 1000),
        "loaders": (lambda: next(iter(load())), 200),
    }[sys.argv[3]]
    for index in range(count):
        step()
        if index == count // 5:
            early = usage()
    # The tuner may give an extern up to 64 threads. One lost at each step would make 80 or more.
    slacks = (16, 64 if sys.argv[2] == "called" else 8, 2)
    # A loader with externs ends in the background.
    for _ in range(600):
        if all(now <= then + slack for now, then, slack in zip(usage(), early, slacks)):
            sys.exit()
        time.sleep(0.05)
    sys.exit(f"MB, threads and descriptors grew from {early} to {usage()}")
"""


@pytest.mark.parametrize("pipeline", ["native", "called"])
@pytest.mark.parametrize("repeated", ["epochs", "iterators", "loaders"])
def test_resources_level_off(run_script, artifact, pipeline, repeated):
    assert run_script(LEVELLING, artifact, pipeline, repeated).stderr == ""


def test_loading_a_program_under_its_last_batch_holds_no_descriptor():
    kept = next(iter(pipec.load(PROGRAM, "native")))
    before = len(os.listdir("/proc/self/fd"))
    for _ in range(5):
        kept = next(iter(pipec.load(PROGRAM, "native")))
    assert len(os.listdir("/proc/self/fd")) <= before
    assert kept.shape == (8, 64, 64)


@pytest.mark.parametrize("pipeline", ["native", "called"])
def test_the_child_of_a_fork_gets_an_error_and_exits(run_script, artifact, pipeline):
    script = """
        import gc, os, sys, warnings, pipec

        warnings.simplefilter("ignore", DeprecationWarning)
        externs = {"numbers": lambda: range(10**9), "work": int}
        loader = pipec.load(sys.argv[1], sys.argv[2], externs=externs)
        outputs = iter(loader)
        batch = next(outputs)
        total = batch.sum()
        for action in ("use", "drop", "close", "keep", "load"):
            if os.fork() == 0:
                assert batch.sum() == total
                if action == "use":
                    for use in (outputs.__next__, loader.state_dict, loader.stats, loader.__len__):
                        try:
                            use()
                        except pipec.UsageError as error:
                            print(error)
                elif action == "drop":
                    del loader, outputs, batch
                    gc.collect()
                elif action == "close":
                    loader.close()
                elif action == "load":
                    try:
                        pipec.load(*sys.argv[1:], externs=externs)
                    except pipec.UsageError as error:
                        print("spawn" in str(error))
                sys.exit()
            assert os.wait()[1] == 0, action
        next(outputs)
    """
    result = run_script(script, artifact, pipeline)
    assert result.stdout == "a loader cannot be used in the child of a fork\n" * 4 + "True\n"
    assert result.stderr == ""


ENDINGS = {
    "native": 'next(outputs := iter(pipec.load(sys.argv[1], "native", params={"n": 10**6})))',
    "busy": "next(outputs := iter(load(lambda x: sum(range(1000)))))",
    "sleeping": "next(outputs := iter(load(lambda x: time.sleep(0.05) or x)))",
    "dropped": "next(iter(load(lambda x: time.sleep(0.05) or x)))",
    "daemon": """
        started = threading.Event()
        loader = load(lambda x: started.set() or x)
        threading.Thread(target=lambda: all(x >= 0 for x in loader), daemon=True).start()
        started.wait()
    """,
    "stuck": """
        def work(x):
            while x > 0:
                stuck.set()
                time.sleep(0.001)
            return x

        pipec._loader._EXIT_SECONDS = 0.1
        stuck = threading.Event()
        threading.Thread(target=list, args=[load(work)], daemon=True).start()
        stuck.wait()
    """,
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_the_interpreter_exits_in_mid_epoch(run_script, either_level, ending):
    start = """
        import itertools, sys, threading, time, pipec

        def load(work):
            externs = {"numbers": itertools.count, "work": work}
            return pipec.load(sys.argv[1], "called", externs=externs)
    """
    script = textwrap.dedent(start) + textwrap.dedent(ENDINGS[ending]) + "\nsys.exit(3)"
    assert run_script(script, either_level, status=3).stderr == ""


@pytest.mark.parametrize("order", ["pipec torch jax tensorflow", "tensorflow jax torch pipec"])
def test_it_shares_a_process_with_the_frameworks(run_script, artifact, photos, order):
    if not all(map(importlib.util.find_spec, order.split())):
        pytest.skip("needs torch, JAX and TensorFlow")
    script = """
        import importlib, sys

        def read(output):
            options = {"params": {"root": sys.argv[2]}, "output": output}
            return next(iter(sys.modules["pipec"].load(sys.argv[1], "photos", **options)))

        for name in sys.argv[3:]:
            importlib.import_module(name)
            if name == "pipec":
                print(read("numpy").sum())
        import glob, jax, tensorflow as tf

        print(read("torch").sum().item())
        print(jax.jit(lambda x: x.sum())(read("jax")))
        pixels = tf.experimental.dlpack.from_dlpack(read("dlpack").__dlpack__())
        print(int(tf.reduce_sum(tf.cast(pixels, tf.int64))))
        assert tf.io.decode_jpeg(tf.io.read_file(glob.glob(sys.argv[2] + "/*/*")[0])).shape[2] == 3
        assert "libLLVM" not in open("/proc/self/maps").read()
    """
    expected = next(iter(pipec.load(artifact, "photos", params={"root": photos}))).sum()
    result = run_script(script, artifact, photos, *order.split())
    assert result.stdout.split() == [str(expected)] * 4


@pytest.mark.parametrize("stuck", ["numbers", "work"])
def test_a_stuck_extern_is_named_in_a_warning_and_then_an_error(artifact, stuck):
    woken = threading.Event()
    externs = {
        "numbers": pipec.indexed(lambda: (stuck == "work" or woken.wait()) and [0]),
        "work": lambda x: woken.wait(),
    }
    limits = {"stall_warning": 0.05, "stall_timeout": 2, "close_timeout": 0.05}
    try:
        with (
            pytest.warns(pipec.PipelineWarning, match=f"'{stuck}'"),
            pytest.raises(pipec.Error, match=f"'{stuck}'"),
            pipec.load(artifact, "called", externs=externs, **limits) as loader,
        ):
            list(loader)
    finally:
        woken.set()
