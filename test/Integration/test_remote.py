"""URLs as sources, against a mock that misbehaves. What a local copy yields is the oracle."""

import gzip
import io
import random
import socket
import subprocess
import tarfile
import time

import pytest
from harness import parameters
from mock_storage import MockStorage, Reply

RECORD = 1000
RECORDS = f"fixed_records(path, {RECORD})"
CONTENTS = "files(path).map(file => file.data)"
QUICK = ("--remote-timeout", "400ms")
SCHEMES = pytest.mark.parametrize("scheme", ["http", "s3", "gs", "webhdfs"])
LISTING_SCHEMES = pytest.mark.parametrize("scheme", ["s3", "gs", "webhdfs"])


def noise(size, seed=0):
    return random.Random(seed).randbytes(size)


def root(storage, scheme):
    return f"{scheme}://data" if scheme in ("s3", "gs") else f"{scheme}://{storage.host}/data"


def store(pipec, storage, files):
    """Puts the files in the bucket `data`, and in a local folder of that name."""
    for name, data in files.items():
        storage.objects[f"data/{name}"] = data
        path = pipec.folder / "data" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)


def arguments(pipec, body, path):
    return pipec.main(body, "path: string"), *parameters(path=path)


def digest(pipec, body, path, *options):
    return pipec.digest(*arguments(pipec, body, path), *options)


def failure(pipec, body, path, *options):
    return pipec.error("run", *arguments(pipec, body, path), *options, status=1)


def assert_as_local(pipec, body, url, pattern, *options):
    remote = digest(pipec, body, f"{url}/{pattern}", *options)
    assert remote == digest(pipec, body, f"data/{pattern}", *options)


def tar_of(members):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def zstd(data):
    return subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout


@pytest.fixture
def shards(pipec, storage):
    sizes = [3000 * RECORD, RECORD, 0, 700 * RECORD]
    store(pipec, storage, {f"{n}.bin": noise(size, n) for n, size in enumerate(sizes)})
    return "{0..3}.bin"


@pytest.fixture
def packed(pipec, storage):
    """One file that has to be streamed."""
    store(pipec, storage, {"all.gz": gzip.compress(noise(3000 * RECORD), 1)})
    return "all.gz"


@SCHEMES
@pytest.mark.parametrize(
    "body",
    [
        CONTENTS,
        RECORDS,
        f"{RECORDS}.shuffle().take(200)",
        f"list_files(path).interleave(path => {RECORDS}, cycle_length = 2)",
    ],
)
def test_a_url_yields_what_a_local_file_does(pipec, storage, shards, scheme, body):
    assert_as_local(pipec, body, root(storage, scheme), shards, "--epochs", 2)


@pytest.mark.parametrize("options", [("-O0",), ("--threads", 7), ("--memory", "1M")])
def test_output_does_not_depend_on_the_options(pipec, storage, packed, options):
    store(pipec, storage, {"a.bin": noise(100 * RECORD)})
    for name in (packed, "a.bin"):
        assert_as_local(pipec, RECORDS, root(storage, "http"), name, *options)


@SCHEMES
def test_compressed_files_stream(pipec, storage, scheme):
    data = noise(2000 * RECORD)
    frames = zstd(data[:12345]) + b"\x50\x2a\x4d\x18\x02\0\0\0hi" + zstd(data[12345:])
    store(pipec, storage, {"0": gzip.compress(data, 1), "1": frames, "2": data})
    expected = digest(pipec, RECORDS, "data/2")
    for name in "01":
        assert digest(pipec, RECORDS, f"{root(storage, scheme)}/{name}") == expected


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda frame: frame[:-9], "is cut short at offset"),
        (lambda frame: frame[:-1] + bytes([frame[-1] ^ 1]), "fails its checksum"),
        (lambda frame: frame + b"junk", "has bytes that are not zstd at offset"),
    ],
)
def test_damage_to_zstd_comes_after_the_records_before_it(pipec, storage, damage, message):
    store(pipec, storage, {"a": damage(zstd(noise(300 * RECORD)))})
    results = [
        pipec("run", *arguments(pipec, RECORDS, path), "--print", status=1)
        for path in ("data/a", "s3://data/a")
    ]
    assert all(message in result.stderr for result in results)
    assert results[0].stdout == results[1].stdout
    assert len(results[0].stdout.splitlines()) >= 2 * 128 * 1024 // RECORD


@LISTING_SCHEMES
@pytest.mark.parametrize(
    "pattern", ["*/*.txt", "b/?.txt", "[ab]/deep/*", "b/{1..2}*", "b/x[1].txt"]
)
def test_globs_match_as_they_do_locally(pipec, storage, scheme, pattern):
    odd = ["a b+c&d=e%41.txt", "é#.txt", "x[1].txt", "x1.txt", ".hidden.txt", "deep/9.txt"]
    names = [f"{folder}/{name}" for folder in ("a", "b", "c d", "e") for name in odd]
    names += [f"b/{number}.txt" for number in range(12)]
    store(pipec, storage, {name: name.encode() for name in names})
    if scheme != "webhdfs":
        storage.objects["data/b/"] = b""
    remote = pipec.outputs(*arguments(pipec, "files(path)", f"{root(storage, scheme)}/{pattern}"))
    for file in remote:
        file["path"] = file["path"].replace(root(storage, scheme), "data")
    assert remote == pipec.outputs(*arguments(pipec, "files(path)", f"data/{pattern}"))


@LISTING_SCHEMES
def test_an_image_folder_may_be_remote(pipec, storage, photos, photo_files, scheme):
    files = {str(path.relative_to(photos)): path.read_bytes() for path in photo_files}
    junk = {"ants/._00.jpg": b"", "bees/notes.txt": b"", ".cache/a.jpg": b""}
    nested = {"cats/more/a.jpg": files["ants/00.jpg"]}
    store(pipec, storage, files | junk | nested)
    body = "image_folder(path).shuffle().map(s => (decode_image(s.data), s.label))"
    assert_as_local(pipec, body, root(storage, scheme), "")


def test_a_whole_file_takes_one_request(pipec, storage):
    store(pipec, storage, {f"{n:02}": noise(5000, n) for n in range(20)})
    for path in ("s3://data/*", f"{root(storage, 'http')}/{{00..19}}"):
        storage.requests.clear()
        digest(pipec, CONTENTS, path)
        reads = [request.path for request in storage.requests if "list-type" not in request.query]
        assert sorted(reads) == sorted(storage.objects)


def test_connections_are_reused(pipec, storage, shards):
    digest(pipec, f"{RECORDS}.shuffle().take(20)", f"s3://data/{shards}", "-O0")
    assert len({request.port for request in storage.requests}) < len(storage.requests) / 2


@pytest.mark.parametrize(
    ("body", "pattern", "count", "concerns"),
    [
        (RECORDS, "small/{0..39}", 40, lambda request: True),
        (CONTENTS, "small/{0..39}", 16, lambda request: True),
        (RECORDS, "gzip/{0..39}", 30, lambda r: r.headers["range"] != "bytes=0-1023"),
        (RECORDS, "large.gz", 4, lambda request: request.offset > 0),
        (CONTENTS, "large.gz", 4, lambda request: request.offset > 0),
        (CONTENTS, "folders/*/*", 3, lambda r: r.query.get("prefix", "folders/") != "folders/"),
    ],
    ids=["opening", "files", "next files", "one stream", "one file", "listing"],
)
def test_requests_are_in_flight_together(pipec, storage, body, pattern, count, concerns):
    small = {f"small/{n}": noise(2 * RECORD, n) for n in range(40)}
    store(pipec, storage, small | {f"gzip/{n}": gzip.compress(small["small/0"]) for n in range(40)})
    store(pipec, storage, {f"folders/{n}/a": b"a" for n in range(3)})
    store(pipec, storage, {"large.gz": gzip.compress(noise(8000 * RECORD), 0)})
    gathered = storage.gather(count, concerns)
    assert_as_local(pipec, body, "s3://data", pattern, "--memory", "1G")
    assert gathered.is_set()


def test_the_next_epoch_is_fetched_before_this_one_ends(pipec, storage):
    store(pipec, storage, {"a.gz": gzip.compress(noise(5 * RECORD))})
    gathered = storage.gather(2, lambda request: request.headers["range"] != "bytes=0-1023")
    assert_as_local(pipec, RECORDS, "s3://data", "a.gz", "--epochs", 2)
    assert gathered.is_set()


@pytest.mark.parametrize("has_ranges", [True, False])
def test_fetching_ahead_stays_within_the_budget(pipec, storage, has_ranges):
    storage.objects["data/a.gz"] = gzip.compress(noise(20_000 * RECORD), 0)
    storage.has_ranges = has_ranges
    report = pipec.report(*arguments(pipec, RECORDS, "s3://data/a.gz"), "--memory", "4M")
    assert report["outputs"] == 20_000
    assert report["peak_buffer_bytes"] <= 4 << 20


@pytest.mark.parametrize("has_length", [True, False])
@pytest.mark.parametrize("body", [CONTENTS, RECORDS, f"{RECORDS}.shuffle()"])
def test_a_server_without_ranges_is_streamed(pipec, storage, shards, body, has_length):
    storage.has_ranges = False
    storage.meddle = lambda request, reply: setattr(reply, "has_length", has_length)
    assert_as_local(pipec, body, root(storage, "http"), shards)
    assert len(storage.requests) <= 12


def test_a_server_may_hide_the_size_and_shorten_ranges(pipec, storage, shards):
    def meddle(request, reply):
        if reply.status == 206:
            reply.body = reply.body[:300_000]
            last = request.offset + len(reply.body) - 1
            reply.headers["Content-Range"] = f"bytes {request.offset}-{last}/*"

    storage.meddle = meddle
    assert_as_local(pipec, CONTENTS, root(storage, "http"), shards)


@SCHEMES
@pytest.mark.parametrize("status", [429, 500, 503])
def test_a_busy_server_is_asked_again(pipec, storage, packed, scheme, status):
    refused = set()

    def meddle(request, reply):
        key = (request.target, request.headers.get("range"))
        if key not in refused:
            refused.add(key)
            return Reply(status)
        return None

    storage.meddle = meddle
    assert_as_local(pipec, RECORDS, root(storage, scheme), packed if scheme == "http" else "*")


def test_retry_after_is_obeyed(pipec, storage, packed):
    opens = []

    def meddle(request, reply):
        opens.append(time.monotonic() + 1)
        return Reply(429, headers={"Retry-After": 1}) if time.monotonic() < opens[0] else None

    storage.meddle = meddle
    assert_as_local(pipec, RECORDS, "s3://data", packed)
    assert [request.headers["range"] for request in storage.requests].count("bytes=0-1023") == 2


@SCHEMES
@pytest.mark.parametrize("has_length", [True, False])
def test_a_cut_body_resumes_at_its_offset(pipec, storage, packed, scheme, has_length):
    sent = []

    def meddle(request, reply):
        reply.cut, reply.has_length = 100_001, has_length
        sent.append(len(reply.body[: reply.cut]))

    storage.meddle = meddle
    assert_as_local(pipec, RECORDS, root(storage, scheme), packed)
    assert sum(sent) < len(storage.objects["data/all.gz"]) + 10_000


def test_a_cut_body_resumes_without_ranges_too(pipec, storage, packed):
    storage.has_ranges = False
    storage.meddle = lambda request, reply: setattr(reply, "cut", 700_000 * len(storage.requests))
    assert_as_local(pipec, RECORDS, root(storage, "http"), packed)


def test_a_stalled_body_is_resumed(pipec, storage, packed):
    def meddle(request, reply):
        if request.offset == 0:
            reply.cut, reply.stalls = 5000, True

    storage.meddle = meddle
    assert_as_local(pipec, RECORDS, "s3://data", packed, *QUICK)
    assert 5000 in [request.offset for request in storage.requests]


def test_a_run_does_not_wait_for_what_it_no_longer_needs(pipec, storage, shards):
    def meddle(request, reply):
        if request.offset > 1_000_000:
            reply.cut, reply.stalls = 0, True

    storage.meddle = meddle
    options = ("--take", 3, "--remote-timeout", "60min")
    assert_as_local(pipec, RECORDS, "s3://data", shards, *options)


@pytest.mark.parametrize(
    "body", [CONTENTS, RECORDS, f"list_files(path).flat_map(path => {RECORDS})"]
)
@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (Reply(503), "the server answers 503; gave up after 9 attempts"),
        (Reply(403), "the server answers 403 (access is denied)"),
        (Reply(503, b"never", cut=0, stalls=True), "nothing came for 0.4 s; gave up after"),
        (Reply(206, b"x", {"Content-Range": "bytes 2999999-2999999/3000000"}), "another range"),
    ],
    ids=["busy", "denied", "stalled", "wrong range"],
)
def test_ignore_errors_does_not_skip_a_failed_transfer(
    pipec, storage, shards, body, reply, message
):
    storage.meddle = lambda request, _: reply if request.offset > 0 else None
    url = f"{root(storage, 'http')}/0.bin"
    error = failure(pipec, f"{body}.ignore_errors()", url, *QUICK)
    assert f"cannot read '{url}' at offset" in error
    assert message in error


@pytest.mark.parametrize(
    ("scheme", "detail"),
    [("http", "not found"), ("s3", "NoSuchKey"), ("webhdfs", "FileNotFoundException")],
)
@pytest.mark.parametrize("body", [CONTENTS, RECORDS])
def test_a_missing_object_is_named(pipec, storage, shards, scheme, detail, body):
    error = failure(pipec, f"{body}.ignore_errors()", f"{root(storage, scheme)}/{{3..4}}.bin")
    assert (
        f"cannot read '{root(storage, scheme)}/4.bin': the server answers 404 ({detail})" in error
    )


@pytest.mark.parametrize(
    ("body", "path", "message"),
    [
        (CONTENTS, "s3://data/*.csv", "no file matches 's3://data/*.csv'"),
        (CONTENTS, "webhdfs://HOST/nowhere/*", "no file matches"),
        (CONTENTS, "gs://other/*", "cannot list 'gs://other/': the server answers 404 (NoSuchB"),
        (CONTENTS, "s3://data/", "cannot read 's3://data/': it is a folder"),
        (CONTENTS, "s3://a b/c", "that is not the name of a bucket"),
        (CONTENTS, "http://HOST/data/*.bin", "HTTP cannot list files"),
        (CONTENTS, "ftp://HOST/a", "a URL must start with http://, https://, s3://"),
        (CONTENTS, "s3:///a", "it names no host or bucket"),
        ("image_folder(path)", "http://HOST/data", "HTTP has no listings"),
        ("image_folder(path)", "s3://data/none", "has no images"),
    ],
)
def test_a_faulty_url_is_explained(pipec, storage, shards, body, path, message):
    assert message in failure(pipec, body, path.replace("HOST", storage.host))


def test_a_listing_must_be_one(pipec, storage, shards):
    storage.meddle = lambda request, reply: Reply(200, b"<html>Sign in</html>")
    assert "the reply is not a listing" in failure(pipec, CONTENTS, "s3://data/*")


def test_a_closed_port_fails_soon(pipec, storage):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        error = failure(pipec, RECORDS, f"http://127.0.0.1:{closed.getsockname()[1]}/a")
    assert "gave up after 3 attempts" in error


@SCHEMES
@pytest.mark.parametrize("extra", [0, RECORD])
def test_an_object_that_changes_is_an_error(pipec, storage, shards, scheme, extra):
    other = noise(3000 * RECORD + extra, 9)

    def meddle(request, reply):
        if request.offset > 0:
            storage.objects["data/0.bin"] = other

    storage.meddle = meddle
    url = f"{root(storage, scheme)}/0.bin"
    error = failure(pipec, f"{RECORDS}.ignore_errors()", url, "--epochs", 2)
    assert f"'{url}' has changed while it was being read" in error


def test_an_object_that_differs_from_its_listing_is_an_error(pipec, storage):
    storage.objects["data/a"] = b"before"
    storage.meddle = lambda request, reply: storage.objects.update({"data/a": b"behind"})
    assert "'s3://data/a' has changed" in failure(pipec, CONTENTS, "s3://data/*")


@pytest.mark.parametrize("body", [CONTENTS, f"list_files(path).flat_map(path => {CONTENTS})"])
def test_a_cache_on_disk_notices_a_changed_object(pipec, storage, body):
    def run():
        program = arguments(pipec, f'{body}.cache("store")', "s3://data/*")
        return pipec.outputs(*program), pipec.report(*program)["files_read"]

    storage.objects["data/a"] = b"before"
    assert run() == (["before"], 0)
    storage.objects["data/a"] = b"behind"
    assert run() == (["behind"], 0)


@SCHEMES
@pytest.mark.parametrize("tail", ["", ".shuffle()"])
def test_tar_shards_may_be_remote(pipec, storage, scheme, tail):
    for shard in range(3):
        members = {f"{shard}-{n}.bin": noise(20_000 + n, n) for n in range(40)}
        store(pipec, storage, {f"{shard}.tar": tar_of(members)})
    # The shards are too large to hold, so a shuffle addresses them.
    body = f'webdataset(path, ["bin"]){tail}'
    assert_as_local(pipec, body, root(storage, scheme), "{0..2}.tar", "--memory", "2M")


@pytest.mark.parametrize("tail", ["", '.map(s => (s.b == "7", s.a))'])
def test_the_members_of_an_addressed_sample_take_one_request(pipec, storage, tail):
    members = {}
    for n in range(40):
        members |= {f"{n}.a": noise(20_000, n), f"{n}.b": b"%d" % n}
    store(pipec, storage, {"0.tar": tar_of(members)})
    body = f'webdataset(path, ["a", "b"]).shuffle().take(1){tail}'
    for _ in ("with the index to build", "with the index at hand"):
        storage.requests.clear()
        assert_as_local(pipec, body, "s3://data", "0.tar", "--memory", "2M")
    assert (
        len([request for request in storage.requests if request.headers["range"] != "bytes=0-1023"])
        == 1
    )


def test_a_remote_table_is_inspected_and_read(pipec, storage):
    store(pipec, storage, {"a.csv": b"id,name\n" + b"7,seven\n" * 50_000})
    remote = pipec("inspect", "s3://data/a.csv").stdout
    assert remote.replace("s3://", "") == pipec("inspect", "data/a.csv").stdout
    assert_as_local(pipec, "csv(path, {id: i64, name: string}).batch(999)", "s3://data", "*.csv")


def test_redirects_are_followed_but_not_for_ever(pipec, storage, packed):
    def meddle(request, reply):
        hops = {"old": "/older", "older": f"/data/{packed}", "loop": "/loop", "odd": "file:///a"}
        location = hops.get(request.path)
        return location and Reply(302, b"moved", {"Location": location})

    storage.meddle = meddle
    assert digest(pipec, RECORDS, f"{storage.url}/old") == digest(pipec, RECORDS, f"data/{packed}")
    assert "redirects more than 10 times" in failure(pipec, RECORDS, f"{storage.url}/loop")
    assert "neither HTTP nor HTTPS" in failure(pipec, RECORDS, f"{storage.url}/odd")


def test_webhdfs_reads_from_a_data_node(pipec, storage, packed):
    with MockStorage() as storage.data_node:
        storage.data_node.objects = storage.objects
        pipec.environment["HADOOP_USER_NAME"] = "ada"
        assert_as_local(pipec, RECORDS, root(storage, "webhdfs"), packed)
        assert storage.data_node.requests
    assert {request.query["user.name"] for request in storage.requests} == {"ada"}


def test_cloud_storage_is_asked_for_the_stored_bytes(pipec, storage, packed):
    def transcode(request, reply):
        if "gzip" not in request.headers["accept-encoding"]:
            return Reply(200, gzip.decompress(storage.objects[request.path]), has_length=False)
        reply.headers["Content-Encoding"] = "gzip"
        return None

    storage.meddle = transcode
    assert_as_local(pipec, CONTENTS, "gs://data", packed)
