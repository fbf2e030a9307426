"""Fixtures for remote storage. Every endpoint is on loopback, so no test can reach another."""

import contextlib
import datetime
import hashlib
import http.client
import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from mock_storage import MockStorage, quote, signature
from ports import free_ports

TOOLS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pipec-dev"
SETTINGS = ("AWS_", "GS_", "GOOGLE_", "CLOUDSDK_", "HADOOP_", "WEBHDFS_", "SSL_CERT_", "CURL_")
STARTUP_SECONDS = 120


@pytest.fixture
def storage(pipec):
    """The mock, which is also where `pipec` looks for S3 and Cloud Storage."""
    for name in list(pipec.environment):
        if name.startswith(SETTINGS) or name.lower().endswith("_proxy"):
            del pipec.environment[name]
    with MockStorage() as server:
        pipec.environment |= {
            "HOME": str(pipec.folder),
            "AWS_ENDPOINT_URL": server.url,
            "STORAGE_EMULATOR_HOST": server.url,
        }
        yield server


def find_server(name, installed):
    found = shutil.which(name, path=f"{TOOLS / installed}:{os.environ['PATH']}:/usr/sbin")
    return found or pytest.skip(f"{name} is missing; tools/setup.sh --servers installs it")


@contextlib.contextmanager
def running(command, folder, is_ready):
    log = folder / "server.log"
    with (
        log.open("w") as output,
        subprocess.Popen(
            command, cwd=folder, env={"HOME": str(folder)}, stdout=output, stderr=output
        ) as process,
    ):
        try:
            deadline = time.monotonic() + STARTUP_SECONDS
            while True:
                with contextlib.suppress(OSError):
                    if is_ready():
                        break
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.1)
            yield
        finally:
            process.kill()


class Nginx:
    def __init__(self, folder):
        self.root = folder / "www"
        self.root.mkdir()
        self.certificate = folder / "certificate.pem"
        self.ports = free_ports(3)
        self.http = f"http://127.0.0.1:{self.ports[0]}"
        self.https = f"https://127.0.0.1:{self.ports[1]}"
        # Its certificate is for another name.
        self.misnamed = f"https://127.0.0.1:{self.ports[2]}"
        self.misnamed_certificate = folder / "misnamed.pem"

    def configuration(self):
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        return f"""
            daemon off; master_process off; pid nginx.pid;
            events {{ worker_connections 900; }}
            http {{
              access_log off;
              {" ".join(f"{kind}_temp_path temporary;" for kind in kinds)}
              server {{
                listen 127.0.0.1:{self.ports[0]};
                listen 127.0.0.1:{self.ports[1]} ssl;
                ssl_certificate certificate.pem; ssl_certificate_key certificate.key;
                root www;
                location /whole/ {{ alias {self.root}/; max_ranges 0; }}
                location ~ ^/down/(.*) {{ return 302 {self.http}/$1; }}
                location ~ ^/up/(.*) {{ return 301 {self.https}/$1; }}
              }}
              server {{
                listen 127.0.0.1:{self.ports[2]} ssl;
                ssl_certificate misnamed.pem; ssl_certificate_key misnamed.key;
              }}
            }}"""


@pytest.fixture(scope="module")
def nginx(tmp_path_factory):
    binary = find_server("nginx", "nginx/usr/sbin")
    folder = tmp_path_factory.mktemp("nginx")
    server = Nginx(folder)
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    for name, subject in (("certificate", "IP:127.0.0.1"), ("misnamed", "DNS:other.invalid")):
        files = f"-keyout {name}.key -out {name}.pem -addext subjectAltName={subject}"
        command = f"openssl {request} {files}".split()
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    (folder / "nginx.conf").write_text(server.configuration())

    def is_ready():
        socket.create_connection(("127.0.0.1", server.ports[1])).close()
        return True

    with running([binary, "-p", folder, "-c", "nginx.conf", "-e", "stderr"], folder, is_ready):
        yield server


class Seaweed:
    KEY, SECRET = "tester", "not/a+real=secret"

    def __init__(self, port):
        self.host = f"127.0.0.1:{port}"
        self.variables = {
            "AWS_ENDPOINT_URL": f"http://{self.host}",
            "AWS_ACCESS_KEY_ID": self.KEY,
            "AWS_SECRET_ACCESS_KEY": self.SECRET,
        }

    def put(self, name, data=b""):
        """Makes a bucket or an object, and returns the status."""
        now = datetime.datetime.now(datetime.UTC).strftime("%Y%m%dT%H%M%SZ")
        scope, target = f"{now[:8]}/us-east-1/s3/aws4_request", "/" + quote(name, "/")
        digest = hashlib.sha256(data).hexdigest()
        headers = {"host": self.host, "x-amz-content-sha256": digest, "x-amz-date": now}
        headers["authorization"] = (
            f"AWS4-HMAC-SHA256 Credential={self.KEY}/{scope}, SignedHeaders={';'.join(headers)}, "
            f"Signature={signature('PUT', target, headers, self.SECRET, scope)}"
        )
        with contextlib.closing(http.client.HTTPConnection(self.host, timeout=60)) as connection:
            connection.request("PUT", target, data, headers)
            return connection.getresponse().status


@pytest.fixture(scope="module")
def seaweed():
    """Has the bucket `data`."""
    binary = find_server("weed", "seaweedfs/bin")
    names = [
        f"{part}.port{kind}"
        for part in ("s3", "master", "volume", "filer")
        for kind in ("", ".grpc")
    ]
    ports = free_ports(len(names))
    server = Seaweed(ports[0])
    keys = {"accessKey": server.KEY, "secretKey": server.SECRET}
    identity = {"name": "tester", "credentials": [keys], "actions": ["Admin"]}
    # The path of a socket has to be short.
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "identities.json").write_text(json.dumps({"identities": [identity]}))
        command = [
            *(binary, "server", "-s3", f"-dir={folder}", "-s3.config=identities.json"),
            *("-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"),
            *("-s3.port.iceberg=0", "-master.volumeSizeLimitMB=64", "-volume.max=32"),
            *("-volume.minFreeSpace=0", "-master.peers=none"),
            *(f"-{part}.localSocket={folder}/{part}.sock" for part in ("s3", "filer")),
            *(f"-{option}={port}" for option, port in zip(names, ports, strict=True)),
        ]

        def is_ready():
            # The first object makes a volume, which starts 15 s of warm-up in SeaweedFS 4.18.
            # Uploads wait or fail until that ends, so only the second shows a server that is ready.
            return server.put("data") in (200, 409) and all(
                server.put(f"data/ready-{turn}", b"yes") == 200 for turn in range(2)
            )

        with running(command, folder, is_ready):
            yield server
