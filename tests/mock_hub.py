"""A model hub on loopback, which can fail in the ways that real connections do."""

import hashlib
import json
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

COMMIT = "c" * 40


class Hub(ThreadingHTTPServer):
    """Serves `files` by name, in any repository. `faults` holds what goes wrong with a repository's next requests:

    "silent" never answers, a number is the status to answer with, and "drop" and "stall" send half of what is left.
    A stall lasts until `release` is set.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Request)
        self.files, self.faults, self.requests, self.release = {}, {}, [], threading.Event()
        self.closing = threading.Event()
        url = f"http://127.0.0.1:{self.server_port}"
        self.environment = {"HF_ENDPOINT": url, "no_proxy": "127.0.0.1", "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1"}


class Request(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def list_files(self):
        repository = self.path.removeprefix("/api/models/").partition("/revision/")[0]
        if self.server.faults.get(repository):
            return self.send_error(self.server.faults[repository].pop(0))
        siblings = [{"rfilename": name} for name in self.server.files]
        self.send_response(200)
        self.end_headers()
        return self.wfile.write(json.dumps({"id": repository, "sha": COMMIT, "siblings": siblings}).encode())

    def do_GET(self):
        if self.path.startswith("/api/models/"):
            return self.list_files()
        hub, (repository, _, rest) = self.server, self.path[1:].partition("/resolve/")
        revision, _, name = rest.partition("/")
        if name not in hub.files:
            return self.send_error(404)
        data, start = hub.files[name], int(self.headers.get("Range", "bytes=0-")[6:-1])
        faults = hub.faults.get(repository, [])
        fault = faults.pop(0) if faults and (self.command == "GET" or faults[0] not in ("drop", "stall")) else None
        if self.command == "GET":
            hub.requests.append((repository, name, start))
        if fault == "silent":
            return hub.closing.wait()
        if isinstance(fault, int):
            return self.send_error(fault)
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", len(data) - start)
        self.send_header("ETag", f'"{hashlib.sha256(data).hexdigest()}"')
        self.send_header("X-Repo-Commit", revision)
        self.send_header("X-Xet-Hash", "0" * 64)  # as the real hub does; Xet itself is not served
        self.send_header("X-Xet-Refresh-Route", f"{hub.environment['HF_ENDPOINT']}/xet")
        self.end_headers()
        if self.command == "GET":
            middle = (start + len(data)) // 2
            with suppress(ConnectionError):
                self.wfile.write(data[start:middle])
                if fault == "stall":
                    hub.release.wait()
                if fault != "drop":
                    self.wfile.write(data[middle:])
        return None

    do_HEAD = do_GET


class Socks(socketserver.BaseRequestHandler):
    """A SOCKS 5 proxy that takes one request a connection, and leads every host name to its server's `hub`."""

    def handle(self):
        self.request.recv(257)
        self.request.sendall(b"\5\0")
        self.request.recv(262)
        self.request.sendall(b"\5\0\0\1" + bytes(6))
        with socket.create_connection(self.server.hub.server_address) as onward:
            onward.sendall(self.request.recv(2**16))
            while data := onward.recv(2**16):
                self.request.sendall(data)


@contextmanager
def socks_proxy(hub):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Socks) as proxy:
        proxy.hub = hub
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        yield f"socks5://127.0.0.1:{proxy.server_address[1]}"
        proxy.shutdown()


@contextmanager
def running_hub():
    with Hub() as hub:
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield hub
        finally:
            hub.release.set()
            hub.closing.set()
            hub.shutdown()
