"""HTTP and HTTPS against nginx, and S3 against SeaweedFS."""

import gzip
import shutil

import pytest
from test_remote import CONTENTS, RECORD, RECORDS, arguments, digest, failure, noise

pytestmark = pytest.mark.usefixtures("storage")
BODIES = pytest.mark.parametrize("body", [CONTENTS, RECORDS, f"{RECORDS}.shuffle().take(300)"])
FILES = {
    "plain-0": noise(9000 * RECORD),
    "plain-1": b"",
    "plain-2": noise(RECORD, 2),
    "odd name=é+&-0": gzip.compress(noise(3000 * RECORD, 3), 1),
}
PATTERNS = ("plain-{0..2}", "odd name=é+&-0")


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    folder = tmp_path_factory.mktemp("local")
    for name, data in FILES.items():
        (folder / name).write_bytes(data)
    return folder


@pytest.fixture(scope="module")
def site(nginx, local):
    shutil.copytree(local, nginx.root, dirs_exist_ok=True)
    return nginx


@pytest.fixture(scope="module")
def filled(seaweed, photos, photo_files):
    pictures = {f"photos/{path.relative_to(photos)}": path.read_bytes() for path in photo_files}
    for name, data in (FILES | pictures).items():
        assert seaweed.put(f"data/{name}", data) == 200
    return seaweed


@pytest.fixture
def bucket(pipec, storage, filled):
    pipec.environment |= filled.variables
    return filled


@BODIES
@pytest.mark.parametrize("place", ["{0.http}", "{0.https}", "{0.https}/whole", "{0.http}/up"])
def test_nginx_serves_what_is_on_its_disk(pipec, site, local, place, body):
    pipec.environment["SSL_CERT_FILE"] = str(site.certificate)
    for pattern in PATTERNS[: 1 if place.endswith("up") else 2]:
        url = f"{place.format(site)}/{pattern}"
        assert digest(pipec, body, url) == digest(pipec, body, local / pattern)


def test_a_certificate_is_verified(pipec, site):
    assert "SSL certificate problem" in failure(pipec, CONTENTS, f"{site.https}/plain-2")
    pipec.environment["SSL_CERT_FILE"] = str(site.misnamed_certificate)
    assert "target host name" in failure(pipec, CONTENTS, f"{site.misnamed}/plain-2")


def test_a_redirect_may_not_leave_tls(pipec, site):
    pipec.environment["SSL_CERT_FILE"] = str(site.certificate)
    error = failure(pipec, CONTENTS, f"{site.https}/down/plain-2")
    assert "redirects from HTTPS to plain HTTP" in error


@BODIES
def test_seaweedfs_serves_what_was_put(pipec, bucket, local, body):
    for pattern in (*PATTERNS, "plain-*", "odd name=*"):
        assert digest(pipec, body, f"s3://data/{pattern}") == digest(pipec, body, local / pattern)


def test_a_bucket_is_an_image_folder(pipec, bucket, photos):
    body = "image_folder(path).shuffle().map(s => (decode_image(s.data), s.label))"
    assert digest(pipec, body, "s3://data/photos") == digest(pipec, body, photos)


def test_a_long_listing_comes_in_pages(pipec, bucket):
    names = [f"data/many/day=1/{number:04}" for number in range(1100)]
    assert {bucket.put(name) for name in names} == {200}
    listed = pipec.outputs(*arguments(pipec, "list_files(path)", "s3://data/many/*/*"))
    assert listed == [f"s3://{name}" for name in names]


def test_seaweedfs_checks_the_signature(pipec, bucket):
    assert "404 (NoSuchKey)" in failure(pipec, CONTENTS, "s3://data/none")
    pipec.environment["AWS_SECRET_ACCESS_KEY"] = "wrong"
    assert "403 (SignatureDoesNotMatch)" in failure(pipec, CONTENTS, "s3://data/plain-2")
