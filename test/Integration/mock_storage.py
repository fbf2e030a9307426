"""A loopback server for HTTP, S3, Cloud Storage and WebHDFS that misbehaves on demand."""

import hashlib
import hmac
import json
import threading
import urllib.parse
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from xml.sax.saxutils import escape

PAGE_ENTRIES = 3
PATIENCE_SECONDS = 30


def quote(text, safe=""):
    return urllib.parse.quote(text, safe=safe)


def signature(method, target, headers, secret, scope):
    """Signature Version 4, over `headers` with names in lower case."""
    path, _, query = target.partition("?")
    pairs = urllib.parse.parse_qsl(query, keep_blank_values=True)
    canonical = [
        method,
        quote(urllib.parse.unquote(path), "/"),
        "&".join(sorted(f"{quote(name)}={quote(value)}" for name, value in pairs)),
        "".join(f"{name}:{headers[name]}\n" for name in sorted(headers)),
        ";".join(sorted(headers)),
        headers["x-amz-content-sha256"],
    ]
    digest = hashlib.sha256("\n".join(canonical).encode()).hexdigest()
    key = f"AWS4{secret}".encode()
    text = f"AWS4-HMAC-SHA256\n{headers['x-amz-date']}\n{scope}\n{digest}"
    for part in [*scope.split("/"), text]:
        key = hmac.digest(key, part.encode(), "sha256")
    return key.hex()


@dataclass
class Reply:
    status: int
    body: bytes = b""
    headers: dict | None = None
    has_length: bool = True
    # After so many bytes of the body it hangs up or, if it stalls, falls silent.
    cut: int | None = None
    stalls: bool = False


class Request(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        path, _, query = self.path.partition("?")
        seen = Seen(
            self.path,
            urllib.parse.unquote(path)[1:],
            dict(urllib.parse.parse_qsl(query, keep_blank_values=True)),
            {name.lower(): value for name, value in self.headers.items()},
            self.client_address[1],
        )
        self.send(self.server.answer(seen))

    def send(self, reply):
        self.send_response(reply.status)
        length = {"Content-Length": len(reply.body)}
        framing = length if reply.has_length else {"Transfer-Encoding": "chunked"}
        for name, value in (framing | (reply.headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        body = reply.body[: reply.cut]
        is_cut = len(body) < len(reply.body)
        if not reply.has_length:
            body = b"%x\r\n%s\r\n" % (len(body), body) if body else b""
            body += b"" if is_cut else b"0\r\n\r\n"
        self.wfile.write(body)
        if is_cut and reply.stalls:
            self.server.closing.wait()
        self.close_connection = is_cut


@dataclass
class Seen:
    target: str
    path: str
    query: dict
    headers: dict
    port: int

    @property
    def offset(self):
        first = self.headers.get("range", "=0-").split("=")[1].split("-")[0]
        return int(self.query.get("offset", first))


class MockStorage(ThreadingHTTPServer):
    """`objects` has bytes by "bucket/key". `meddle(request, reply)` alters or replaces replies."""

    request_queue_size = 512

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Request)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}"
        self.objects = {}
        self.requests = []
        self.meddle = lambda request, reply: None
        self.has_ranges = True
        # If either is set, buckets are private.
        self.keys = {}
        self.bearer = None
        self.region = None
        self.data_node = self
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A client may hang up on any reply."""

    def gather(self, count, concerns):
        """Holds back the replies to such requests until `count` wait, and then tells of it."""
        gathered, lock, waiting = threading.Event(), threading.Lock(), []

        def meddle(request, reply):
            if not concerns(request):
                return None
            with lock:
                waiting.append(request)
                if len(waiting) >= count:
                    gathered.set()
            return None if gathered.wait(PATIENCE_SECONDS) else Reply(400)

        self.meddle = meddle
        return gathered

    def answer(self, request):
        self.requests.append(request)
        if request.path.startswith("webhdfs/v1/"):
            reply = self.answer_webhdfs(request, request.path.removeprefix("webhdfs/v1/"))
        elif refusal := self.check_access(request):
            reply = refusal
        elif request.query.get("list-type") == "2":
            reply = self.list_bucket(request)
        else:
            reply = self.get_object(request)
        return self.meddle(request, reply) or reply

    @staticmethod
    def fault(status, code, request, headers=None):
        # As S3 does, it repeats the request.
        echo = escape(f"{request.target} {request.headers}")
        body = f"<Error><Code>{code}</Code><Message>{echo}</Message></Error>"
        return Reply(status, body.encode(), headers)

    def check_access(self, request):
        authorization = request.headers.get("authorization", "")
        if not (self.keys or self.bearer) or authorization == f"Bearer {self.bearer}":
            return None
        if not authorization.startswith("AWS4-HMAC-SHA256 "):
            return self.fault(401 if authorization else 403, "AccessDenied", request)
        fields = dict(field.strip().split("=") for field in authorization[17:].split(","))
        key, scope = fields["Credential"].split("/", 1)
        if self.region not in (None, scope.split("/")[1]):
            hint = {"x-amz-bucket-region": self.region}
            return self.fault(400, "AuthorizationHeaderMalformed", request, hint)
        names = fields["SignedHeaders"].split(";")
        signed = {name: request.headers[name] for name in names}
        unsigned = [name for name in request.headers if "x-amz-" in name and name not in names]
        expected = signature("GET", request.target, signed, self.keys.get(key), scope)
        if unsigned or fields["Signature"] != expected:
            return self.fault(403, "SignatureDoesNotMatch", request)
        return None

    def tag(self, name):
        """Python keeps the hash of bytes, so this is cheap."""
        return hash(self.objects[name]) % 10**12

    def get_object(self, request):
        if request.path not in self.objects:
            return self.fault(404, "NoSuchKey", request)
        data, headers = self.objects[request.path], {"ETag": f'"{self.tag(request.path)}"'}
        if "range" not in request.headers or not self.has_ranges:
            return Reply(200, data, headers)
        first, last = request.offset, request.headers["range"].split("-")[1]
        if first >= len(data):
            return Reply(416, headers={"Content-Range": f"bytes */{len(data)}"})
        part = data[first : int(last) + 1 if last else None]
        headers["Content-Range"] = f"bytes {first}-{first + len(part) - 1}/{len(data)}"
        return Reply(206, part, headers)

    def page(self, start, after):
        """Names that start so, each folder once with its slash, and how many are left."""
        tails = (
            name[len(start) :].partition("/") for name in self.objects if name.startswith(start)
        )
        names = sorted({start + head + slash for head, slash, _ in tails})
        names = [name for name in names if name.rstrip("/") > after.rstrip("/") or not after]
        return names[:PAGE_ENTRIES], len(names[PAGE_ENTRIES:])

    def list_bucket(self, request):
        bucket, prefix = request.path.rstrip("/") + "/", request.query["prefix"]
        if not any(name.startswith(bucket) for name in self.objects):
            return self.fault(404, "NoSuchBucket", request)
        after = request.query.get("continuation-token", "").removeprefix("a+b/=")
        names, left = self.page(bucket + prefix, after)
        parts = [
            f"<EncodingType>url</EncodingType><IsTruncated>{json.dumps(left > 0)}</IsTruncated>"
        ]
        if left:
            parts.append(f"<NextContinuationToken>a+b/={escape(names[-1])}</NextContinuationToken>")
        for name in names:
            key = urllib.parse.quote_plus(name.removeprefix(bucket), "/")
            if name.endswith("/") and name != bucket + prefix:
                parts.append(f"<CommonPrefixes><Prefix>{key}</Prefix></CommonPrefixes>")
            else:
                facts = f"<ETag>&quot;{self.tag(name)}&quot;</ETag>"
                facts += f"<Size>{len(self.objects[name])}</Size>"
                parts.append(f"<Contents><Key>{key}</Key>{facts}</Contents>")
        root = '<ListBucketResult xmlns="http://s3.amazonaws.com/doc/2006-03-01/">'
        return Reply(200, f"{root}{''.join(parts)}</ListBucketResult>".encode())

    def status(self, name, suffix=""):
        if name.endswith("/"):
            return {"type": "DIRECTORY", "pathSuffix": suffix, "length": 0, "modificationTime": 1}
        facts = {"length": len(self.objects[name]), "modificationTime": self.tag(name)}
        return {"type": "FILE", "pathSuffix": suffix, **facts}

    def answer_webhdfs(self, request, path):
        operation, body = request.query["op"], None
        if operation == "LISTSTATUS_BATCH":
            after = request.query.get("startAfter")
            names, left = self.page(path, path + after if after else "")
            statuses = [self.status(name, name[len(path) :].rstrip("/")) for name in names]
            listing = {"partialListing": {"FileStatuses": {"FileStatus": statuses}}}
            body = {"DirectoryListing": listing | {"remainingEntries": left}} if names else None
        elif path in self.objects and operation == "GETFILESTATUS":
            body = {"FileStatus": self.status(path)}
        elif path in self.objects and "namenoderpcaddress" not in request.query:
            location = f"{self.data_node.url}{request.target}&namenoderpcaddress=name:8020"
            return Reply(307, headers={"Location": location})
        elif path in self.objects:
            length = int(request.query.get("length", 1 << 60))
            return Reply(200, self.objects[path][request.offset :][:length])
        if body is None:
            error = {"exception": "FileNotFoundException", "message": request.target}
            return Reply(404, json.dumps({"RemoteException": error}).encode())
        return Reply(200, json.dumps(body).encode(), has_length=False)
