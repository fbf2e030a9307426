"""pipec profile. Each planted bottleneck outweighs all else many times, so load cannot hide it."""

import gzip
import json
import re
import signal
import subprocess
import time
from itertools import pairwise
from xml.etree import ElementTree

import pytest
from harness import BUILD, parameters
from pictures import save, scene

PLUGIN = ("--plugin", BUILD / "lib" / "libtest-plugin.so")
SVG = "{http://www.w3.org/2000/svg}"
PRELUDE = """\
fn churn(x: f32) -> f32 {
  var y = x
  for i in 0..ROUNDS { y = sin(y) + 1.0 }
  y
}
"""
# Each test makes one of its lines slow.
PHOTOS = """\
extern KIND NAME(x: i64) -> i64

# The source is on line 10.
pipeline main(root: string) {
  image_folder(root)
    .shuffle()
    .map(s => {image: decode_image(s.data), label: s.label})
    .map(s => {image: random_crop(s.image, [4, 4]), label: s.label})
    .map(s => {image: s.image, label: NAME(s.label)})
    .map(s => {image: s.image, label: churn(f32(s.label))})
    .map(s => {image: f32(s.image) / 255.0, label: s.label})
    .batch(2)
}
"""
READ, DECODE, EXTERN, MAP = 10, 12, 14, 15


def photo_program(pipec, root, extern="echo", kind="pure fn", rounds=1):
    source = (PRELUDE + PHOTOS).replace("ROUNDS", str(rounds)).replace("NAME", extern)
    return pipec.write(source.replace("KIND", kind)), *parameters(root=root), *PLUGIN


def bottleneck(pipec, *arguments):
    return pipec("profile", *arguments).stdout.splitlines()[-1]


def profile(pipec, *arguments):
    return json.loads(pipec("profile", *arguments, "--json").stdout.splitlines()[-1])["profile"]


def named(items, name):
    [item] = (item for item in items if item["name"] == name)
    return item


def line_of(item):
    return int(item["location"].split(":")[1])


@pytest.fixture(scope="module")
def large_photos(tmp_path_factory):
    """A PNG is decoded up to the last row of a crop, so these are wide."""
    root = tmp_path_factory.mktemp("large")
    first = save(scene(8, 120_000), root / "a" / "0.png", compress_level=1)
    for index in range(1, 8):
        (root / "a" / f"{index}.png").hardlink_to(first)
    return root


def test_a_slow_read_is_named(pipec, storage, photos, photo_files):
    storage.objects |= {f"data/{p.relative_to(photos)}": p.read_bytes() for p in photo_files}
    storage.meddle = lambda request, _: None if request.query else time.sleep(0.3)
    found = bottleneck(pipec, *photo_program(pipec, "s3://data"), "--epochs", 2)
    assert found.startswith(f"bottleneck: program.pipe:{READ}: reading in image_folder ")


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_slow_decode_is_named(pipec, large_photos, level):
    found = bottleneck(pipec, *photo_program(pipec, large_photos), "--epochs", 6, level)
    assert found.startswith(f"bottleneck: program.pipe:{DECODE}: decode_image ")


@pytest.mark.parametrize("kind", ["fn", "pure fn"])
def test_a_slow_extern_is_named(pipec, photos, kind):
    epochs = 4 if kind == "fn" else 40
    result = pipec("profile", *photo_program(pipec, photos, "nap", kind), "--epochs", epochs)
    found = result.stdout.splitlines()[-1]
    assert found.startswith(f"bottleneck: program.pipe:{EXTERN}: extern nap ")
    assert ("`extern pure fn`" in " ".join(result.stdout.split())) == (kind == "fn")


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_slow_generated_map_is_named(pipec, photos, level):
    figures = profile(pipec, *photo_program(pipec, photos, rounds=1_000_000), level)
    assert figures["bottleneck"].startswith(f"program.pipe:{MAP}: generated code ")
    assert any("--disable-pass" in advice for advice in figures["advice"]) == (level == "-O2")


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_slow_consumer_is_named(pipec, photos, level):
    call = photo_program(pipec, photos)
    assert bottleneck(pipec, *call, "--step-time", "200ms", level) == "bottleneck: consumer"


def test_an_extern_that_is_slow_only_at_times_is_named(pipec):
    program = pipec.write("""
        extern fn nap_at_times(x: i64) -> i64
        pipeline main() {
          range(60000)
            .map(x => 2 * nap_at_times(x))
            .batch(100)
        }
    """)
    found = bottleneck(pipec, program, *PLUGIN)
    assert found.startswith("bottleneck: program.pipe:4: extern nap_at_times ")


def test_a_slow_source_in_a_nested_dataset_is_named(pipec):
    program = pipec.write("""
        extern source slow_rows(n: i64) -> i64
        pipeline main() {
          range(3)
            .interleave(i => {
              slow_rows(40)
            })
            .batch(4)
        }
    """)
    figures = profile(pipec, program, *PLUGIN)
    assert figures["bottleneck"].startswith("program.pipe:5: extern source slow_rows ")
    source = named(figures["stages"], "slow_rows")
    assert (source["nesting"], source["elements"], source["peak_width"] > 1) == (1, 120, True)


def test_a_fused_stage_has_its_lines_and_its_parts(pipec, photos, photo_files):
    program = pipec.write("""
        fn prepare(data: string) {
          let image = decode_image(data)

          f32(resize(image, [8, 8]))
        }
        pipeline main(root: string) {
          image_folder(root)
            .map(s => prepare(s.data))
            .batch(5)
        }
    """)
    figures = profile(pipec, program, *parameters(root=photos), "--epochs", 2)
    source, batch = named(figures["stages"], "image_folder"), named(figures["stages"], "batch")
    file_bytes = sum(path.stat().st_size for path in photo_files)
    assert (source["elements"], source["bytes"], source["lines"]) == (26, 2 * file_bytes, [7])
    assert (batch["elements"], batch["bytes"]) == (6, 26 * 8 * 8 * 3 * 4)
    assert batch["lines"] == [2, 4, 8, 9]
    calls = {part["name"]: (line_of(part), part["calls"]) for part in batch["parts"]}
    assert calls["decode_image"] == (2, 26)
    assert calls["resize"] == (4, 26)
    assert calls["generated code"] == (8, 26)
    assert batch["cpu_seconds"] == pytest.approx(sum(p["cpu_seconds"] for p in batch["parts"]))


def test_short_calls_are_all_counted_and_a_reader_has_its_parts(pipec):
    rows = "".join(f'{n},"{{""a"": {n}}}"\n' for n in range(20000))
    (pipec.folder / "rows.gz").write_bytes(gzip.compress(f"n,json\n{rows}".encode()))
    program = pipec.main("""
        csv("rows.gz", {n: i64, json: string})
          .filter(r => r.n % 4 == 0)
          .map(r => parse_json(r.json, {a: i64}).a + hash_bucket(r.json, 10))
          .batch(100)
    """)
    stages = profile(pipec, program)["stages"]
    assert [named(stages, name)["elements"] for name in ("csv", "filter")] == [20000, 5000]
    reader_parts = {part["name"] for part in named(stages, "csv")["parts"]}
    assert reader_parts == {"opening", "reading", "decompressing", "parsing"}
    for name in ("parse_json", "hash_bucket"):
        part = named(named(stages, "batch")["parts"], name)
        assert (part["calls"], part["cpu_seconds"] > 0) == (5000, True)


@pytest.mark.parametrize(
    ("maps", "element_bytes"),
    [
        ("random_crop(decode_image(s.data), [4, 4])", 8 * 120_000 * 3),
        ("f32(random_flip(resize(decode_image(s.data), [6, 50])))", 6 * 50 * 3),
        ("f32(center_crop(resize(decode_image(s.data), [6, 50]), [4, 4]))", 4 * 4 * 3),
    ],
)
def test_the_forecast_has_the_size_that_a_cache_takes(pipec, large_photos, maps, element_bytes):
    call = *parameters(root=large_photos), "--epochs", 4
    body = f"image_folder(root).shuffle().map(s => {maps})"
    cache = profile(pipec, pipec.main(f"{body}.batch(2)", "root: string"), *call)["cache"]
    assert cache["bytes"] == 8 * (element_bytes + 73)
    cached = pipec.report(pipec.main(f"{body}.cache().batch(2)", "root: string"), *call)
    assert cached["cache_bytes"] == pytest.approx(cache["bytes"], abs=8 * 73)


@pytest.mark.parametrize(
    "order, held, when",
    [("", 500, "from the second epoch on"), (".shuffle()", 2000, "takes many epochs")],
)
def test_the_forecast_knows_what_one_rank_meets(pipec, order, held, when):
    body = f"range(2000){order}.distribute().map(x => churn(f32(x))).batch(50)"
    program = pipec.write(PRELUDE.replace("ROUNDS", "20000") + f"pipeline main() {{ {body} }}")
    figures = profile(pipec, program, "--world", 4, "--rank", 1)
    assert figures["cache"]["bytes"] == held * figures["cache"]["bytes_per_element"]
    assert when in figures["advice"][-1]


def test_each_resize_has_its_own_line_and_the_last_is_cached(pipec, photos, photo_files):
    program = pipec.write("""\
pipeline main(root: string) {
  image_folder(root)
    .map(s => resize(decode_image(s.data), [8, 8]))
    .map(image => resize(image, [2000, 2000], method = "bicubic"))
    .map(image => resize(image, [4, 4]))
    .batch(2)
}""")
    figures = profile(pipec, program, *parameters(root=photos))
    resizes = [
        part for part in named(figures["stages"], "batch")["parts"] if part["name"] == "resize"
    ]
    count = len(photo_files)
    assert [(line_of(part), part["calls"]) for part in resizes] == [(n, count) for n in (3, 4, 5)]
    assert (line_of(figures["cache"]), figures["cache"]["bytes"]) == (5, count * (4 * 4 * 3 + 73))


def test_the_costliest_line_within_a_function_is_named(pipec, photos):
    figures = profile(pipec, *photo_program(pipec, photos, rounds=3_000_000))
    assert any(line.endswith("line 15 comes from program.pipe:3.") for line in figures["advice"])


def test_ctrl_c_gives_the_profile_so_far(pipec):
    program = pipec.main("range(9).repeat().batch(3)")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    process = pipec.start(
        "profile", program, "--print", "--step-time", "1ms", "--timeline", "run.svg", **pipes
    )
    process.stdout.readline()
    process.send_signal(signal.SIGINT)
    output, messages = process.communicate(timeout=60)
    assert process.returncode == 130 and "interrupted after" in messages
    assert "\nbottleneck: " in output
    assert ElementTree.parse(pipec.folder / "run.svg").getroot().tag == SVG + "svg"


def test_no_cache_is_forecast_for_random_work(pipec):
    source = PRELUDE.replace("ROUNDS", "300000") + "pipeline main() { range(16).map(x => VALUE) }"
    forecasts = [
        profile(pipec, pipec.write(source.replace("VALUE", value)), "--epochs", 2)["cache"]
        for value in ("churn(f32(x))", "churn(f32(x) + random_uniform())")
    ]
    assert (forecasts[0]["bytes"], forecasts[1]) == (16 * (4 + 73), None)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize(
    "body",
    [
        "zip(range(50).filter(x => x % 3 > 0), rows(40).scan(0, (s, x) => (s + x, s))).batch(4)",
        "range(30).flat_map(n => range(n % 4).map(x => x + n)).shuffle(5).window(2)",
        "table(30).shuffle().map(x => arange(x % 5)).cache().padded_batch(4).prefetch().prefetch()",
        'range(30).map(even).ignore_errors().cache("store", version = "1").repeat(2).take(20)',
        "range(0).batch(2)",
    ],
)
def test_profiling_changes_no_output_and_its_times_add_up(pipec, body, level):
    program = pipec.write(f"""
        extern source rows(n: i64) -> i64; extern source table(n: i64) -> i64
        extern pure fn even(x: i64) -> i64
        pipeline main() {{ {body} }}
    """)
    call = program, *PLUGIN, level, "--epochs", 2, "--threads", 3
    report = json.loads(pipec("profile", *call, "--digest", "--json").stdout.splitlines()[-1])
    assert report["digest"] == pipec.digest(*call)
    figures = report["profile"]
    assert figures["stages"][-1]["elements"] == report["outputs"]
    for stage in figures["stages"]:
        times = [
            stage[f"{n}_seconds"] for n in ("busy", "thread_wait", "input_wait", "output_wait")
        ]
        assert min(times) >= 0
        assert sum(times) == pytest.approx(figures["seconds"])


def lanes_of(path):
    labels = ElementTree.parse(path).getroot().iter(f"{SVG}text")
    return [label.text for label in labels if label.find(f"{SVG}tspan") is not None]


def test_the_timeline_has_a_lane_for_each_kind_of_work(gpu, photos):
    body = "image_folder(root).map(s => resize(decode_image(s.data), [8, 8])).batch(4).to_device()"
    gpu("profile", gpu.main(body, "root: string"), *parameters(root=photos), "--timeline", "t.svg")
    wanted = ["opening", "reading", "decode_image", "resize", "generated code", "transfer"]
    wanted += ["training step", "waiting for data"]
    assert [lane for lane in lanes_of(gpu.folder / "t.svg") if lane != "arranging"] == wanted
    assert not re.search("href|<script|url\\(", (gpu.folder / "t.svg").read_text())


def test_a_long_run_of_many_stages_has_pictures_of_bounded_size(pipec):
    program = pipec.main("range(20000)" + ".map(x => x + 1)" * 30)
    pipec("profile", program, "-O0", "--timeline", "t.svg", "--trace", "t.json")
    lanes = lanes_of(pipec.folder / "t.svg")
    assert "other work" in lanes
    assert len(lanes) <= 2 * 23
    assert (pipec.folder / "t.svg").stat().st_size < 300_000


def test_the_trace_has_each_call_and_no_track_overlaps_itself(pipec, photos):
    pipec("profile", *photo_program(pipec, photos, "nap"), "--trace", "t.json")
    events = json.loads((pipec.folder / "t.json").read_text())["traceEvents"]
    spans = [event for event in events if event["ph"] == "X"]
    naps = [span for span in spans if span["name"].endswith("extern nap")]
    assert [span["args"]["at"] for span in naps] == [f"program.pipe:{EXTERN}"] * 13
    tracks = {event["tid"] for event in events if event["name"] == "thread_name"}
    assert tracks == {span["tid"] for span in spans}
    for track in tracks:
        for before, after in pairwise(span for span in spans if span["tid"] == track):
            assert round(before["ts"] + before["dur"], 3) <= after["ts"]


def test_an_odd_name_breaks_no_output(pipec):
    name = pipec.write("pipeline main() { range(9).map(x => x + 1) }", 'a<b>&"\x1b\udcff.pipe')
    result = pipec("profile", name, "--timeline", "t.svg", "--trace", "t.json", "--json")
    assert "\x1b" not in result.stdout
    stages = json.loads(result.stdout.splitlines()[-1])["profile"]["stages"]
    assert stages[0]["location"].startswith('a<b>&"\\x1b\\xff.pipe:1:')
    assert "generated code" in lanes_of(pipec.folder / "t.svg")
    assert json.loads((pipec.folder / "t.json").read_text())["traceEvents"]


def test_an_artifact_is_profiled_by_the_lines_of_its_program(pipec, photos):
    program, *rest = photo_program(pipec, photos, "nap", "fn")
    pipec("build", program, "-o", "built.so")
    found = bottleneck(pipec, "built.so", *rest, "--epochs", 4)
    assert found.startswith(f"bottleneck: program.pipe:{EXTERN}: ")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--timeline missing/t.svg", "cannot write 'missing/t.svg'"),
        ("--timeline t.png", "draws an SVG, so it cannot write 't.png'"),
        ("--trace program.pipe", "would overwrite the program"),
        ("--timeline t --trace ./t", "both name './t'"),
    ],
)
def test_a_picture_that_cannot_be_written_is_refused_before_the_run(pipec, options, message):
    program = pipec.main("range(3).repeat()")
    assert message in pipec.error("profile", program, *options.split(), status=2)


def test_a_run_that_fails_leaves_the_old_picture(pipec):
    (pipec.folder / "t.svg").write_text("old")
    program = pipec.main("range(3).map(x => 1 // (x - 1))")
    assert "by zero" in pipec.error("profile", program, "--timeline", "t.svg", status=1)
    assert (pipec.folder / "t.svg").read_text() == "old"
