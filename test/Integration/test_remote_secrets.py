"""Credentials reach the server that they are for, and nothing else."""

import base64

import pytest
from harness import parameters
from mock_storage import MockStorage, Reply

SECRET = "hunter2"
AWS_KEYS = {"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": f"{SECRET}/+"}
SESSION = AWS_KEYS | {"AWS_SESSION_TOKEN": f"{SECRET}=="}
HMAC_KEYS = {"GS_ACCESS_KEY_ID": "id", "GS_SECRET_ACCESS_KEY": f"{SECRET}/+"}
BEARER = {"GOOGLE_OAUTH_ACCESS_TOKEN": SECRET}
NAME = "a b=c+é"


@pytest.fixture
def private(storage):
    storage.objects = {f"data/x/{NAME}{n}": b"text" for n in range(5)}
    storage.keys, storage.bearer = {"id": f"{SECRET}/+"}, SECRET
    return storage


def arguments(pipec, path, body="files(path).map(file => file.data)"):
    return pipec.main(body, "path: string"), *parameters(path=path)


def read(pipec, path):
    return pipec.outputs(*arguments(pipec, path))


def refusal(pipec, *words):
    error = pipec.error("run", *arguments(pipec, *words), status=1)
    assert SECRET not in error
    return error


def write_aws_file(pipec, name, text):
    (pipec.folder / ".aws").mkdir(exist_ok=True)
    (pipec.folder / ".aws" / name).write_text(text)


@pytest.mark.parametrize(
    ("scheme", "variables"), [("s3", AWS_KEYS), ("s3", SESSION), ("gs", HMAC_KEYS), ("gs", BEARER)]
)
def test_credentials_open_a_private_bucket(pipec, private, scheme, variables):
    assert "AccessDenied; the request was anonymous: set" in refusal(pipec, f"{scheme}://data/x/*")
    pipec.environment |= variables
    assert read(pipec, f"{scheme}://data/x/{NAME}*") == ["text"] * 5
    token = private.requests[-1].headers.get("x-amz-security-token")
    assert token == variables.get("AWS_SESSION_TOKEN")


def test_a_profile_gives_keys_and_a_region(pipec, private):
    write_aws_file(
        pipec,
        "credentials",
        "[default]\naws_access_key_id = other\naws_secret_access_key = other\n\n"
        f"[work]\r\n# aws_access_key_id = old\r\naws_access_key_id=id\r\n"
        f"aws_secret_access_key = {SECRET}/+\r\n",
    )
    write_aws_file(pipec, "config", "[profile work]\ns3 =\n  region = no\nregion = eu-west-3\n")
    assert "SignatureDoesNotMatch" in refusal(pipec, "s3://data/x/*")
    pipec.environment["AWS_PROFILE"] = "work"
    assert len(read(pipec, "s3://data/x/*")) == 5
    assert "/eu-west-3/s3/" in private.requests[-1].headers["authorization"]
    pipec.environment["AWS_PROFILE"] = "play"
    assert "the AWS profile 'play' is in neither" in refusal(pipec, "s3://data/x/*")


def test_a_bucket_may_name_its_region(pipec, private):
    pipec.environment |= AWS_KEYS
    private.region = "ap-south-1"
    assert len(read(pipec, "s3://data/x/*")) == 5
    assert sum("/us-east-1/" in r.headers["authorization"] for r in private.requests) == 1


@pytest.mark.parametrize("scheme", ["s3", "gs"])
def test_renewed_credentials_are_read_again(pipec, private, scheme):
    def renew(secret):
        private.keys, private.bearer = {"id": secret}, secret
        (pipec.folder / "token").write_text(f"{secret}\n")
        keys = f"[default]\naws_access_key_id = id\naws_secret_access_key = {secret}\n"
        write_aws_file(pipec, "credentials", keys)

    renew("first")
    pipec.environment["CLOUDSDK_AUTH_ACCESS_TOKEN_FILE"] = "token"
    private.meddle = lambda request, reply: renew("second") if len(private.requests) == 1 else None
    assert len(read(pipec, f"{scheme}://data/x/*")) == 5


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"AWS_SECRET_ACCESS_KEY": SECRET}, "is set, but AWS_ACCESS_KEY_ID is not"),
        (SESSION | {"AWS_SECRET_ACCESS_KEY": "wrong"}, "answers 403 (SignatureDoesNotMatch)"),
        (SESSION | {"AWS_SESSION_TOKEN": f"a\r\nb: {SECRET}"}, "a space or a control character"),
        ({"AWS_REGION": "a/b"}, "'a/b' is not the name of an AWS region"),
    ],
)
def test_faulty_credentials_are_explained(pipec, private, variables, message):
    pipec.environment |= variables
    assert message in refusal(pipec, "s3://data/x/*")


def test_a_password_in_a_url_is_sent_to_its_server(pipec, storage):
    storage.objects["a"] = b"text"
    storage.meddle = lambda r, _: Reply(307, headers={"Location": "/a"}) if r.path == "b" else None
    assert read(pipec, f"http://ada:p%40ss/word@{storage.host}/b?sig=a%2Fb") == ["text"]
    basic = "Basic " + base64.b64encode(b"ada:p@ss/word").decode()
    assert [request.headers["authorization"] for request in storage.requests] == [basic] * 2
    assert storage.requests[0].target == "/b?sig=a%2Fb"


@pytest.mark.parametrize(
    ("path", "variables"),
    [
        ("s3://data/a", SESSION),
        ("gs://data/a", BEARER),
        (f"http://ada:{SECRET}@HOST/data/a?token={SECRET}", {}),
    ],
)
def test_a_redirect_to_another_server_carries_no_secret(pipec, storage, path, variables):
    pipec.environment |= variables
    with MockStorage() as other:
        other.objects["b"] = b"text"
        storage.meddle = lambda request, reply: Reply(307, headers={"Location": f"{other.url}/b"})
        assert read(pipec, path.replace("HOST", storage.host)) == ["text"]
    assert "authorization" in storage.requests[0].headers
    assert set(other.requests[0].headers) == {
        "host",
        "range",
        "user-agent",
        "accept",
        "accept-encoding",
    }
    assert other.requests[0].target == "/b"


@pytest.mark.parametrize(
    ("name", "body"),
    [
        ("missing", "files(path)"),
        ("a b", "fixed_records(path, 3)"),
        ("a b", "files(path).map(file => decode_image(file.data))"),
        ("a b", "list_files(path).map(path => decode_image(path))"),
        ("a b", "list_files(path).flat_map(path => tfrecord(path))"),
        ("a b", "image_folder(path)"),
    ],
)
def test_a_message_shows_a_url_without_its_secrets(pipec, storage, name, body):
    storage.objects["a b"] = b"text"
    error = refusal(pipec, f"http://ada:{SECRET}@{storage.host}/{name}?key={SECRET}", body)
    assert f"'{storage.url}/{name}?..." in error


def test_keys_in_the_url_of_a_bucket_are_refused(pipec, storage):
    error = refusal(pipec, f"s3://id:{SECRET}/{SECRET}@data/a")
    assert "cannot open 's3://data/a': credentials belong in the environment" in error


def test_a_delegation_token_is_sent_but_not_shown(pipec, storage):
    pipec.environment["WEBHDFS_DELEGATION_TOKEN"] = SECRET
    assert "FileNotFoundException" in refusal(pipec, f"webhdfs://{storage.host}/a")
    assert storage.requests[0].query["delegation"] == SECRET


@pytest.mark.parametrize(
    "body",
    [
        "files(path)",
        "list_files(path).flat_map(path => fixed_records(path, 2))",
        "text_lines(path).shuffle()",
    ],
)
def test_no_stored_file_holds_a_secret(pipec, storage, body):
    storage.objects["a"] = (b"x" * 999 + b"\n") * (600 if "text" in body else 1)
    path = f"http://ada:{SECRET}@{storage.host}/a?key={SECRET}"
    program = arguments(pipec, path, f'{body}.cache("store")')
    result = pipec("run", *program, "--save-state", "state", "--print", "--memory", "2M")
    assert SECRET not in result.stdout + result.stderr
    folders = (pipec.folder, pipec.folder / pipec.environment["PIPEC_CACHE_DIR"])
    files = [file for folder in folders for file in folder.rglob("*") if file.is_file()]
    assert any("store" in file.parts for file in files)
    assert [file for file in files if SECRET.encode() in file.read_bytes()] == []


@pytest.mark.parametrize("body", ["files(path).repeat(2)", "fixed_records(path, 2)"])
def test_a_state_outlasts_a_new_signature(pipec, storage, body):
    storage.objects["a"] = b"text"
    first, second, other = (
        arguments(pipec, f"{storage.url}/a?id={number}&X-Amz-Signature={signed}", body)
        for number, signed in ((1, "old"), (1, "new"), (2, "new"))
    )
    pipec("run", *first, "--take", 1, "--save-state", "state")
    assert pipec.outputs(*second, "--load-state", "state") == pipec.outputs(*second)[1:]
    error = pipec.error("run", *other, "--load-state", "state", status=1)
    assert "the state was saved with another value of the parameter 'path'" in error
