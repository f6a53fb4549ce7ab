"""Runs inside a namespace and does there what a cloud's stand-in asks, one request per connection.

A request is a line of JSON, which an upload's bytes follow. Answers are lines of JSON, with bytes in base64.
This is Python because Node gives a child sockets instead of pipes, and reaps it at once, unlike a real cloud.
"""

import errno
import json
import os
import signal
import socketserver
import sys
from base64 import b64encode

import inotify
import processes

CHUNK = 64 << 10
frozen = []


def upload(call, path):
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb", buffering=0) as file:
        while chunk := call.rfile.read1(CHUNK):
            while chunk:
                chunk = chunk[file.write(chunk) :]


def download(call, path):
    with open(path, "rb") as file:
        call.send(size=os.fstat(file.fileno()).st_size)
        while chunk := file.read(CHUNK):
            call.send(data=b64encode(chunk).decode())


def freeze(_call):
    """Parents stop first and go on last, so that no shell sees its job stopped."""
    for pid in sorted(int(name) for name in os.listdir("/proc") if name.isdigit()):
        try:
            with open(f"/proc/{pid}/stat", "rb") as stat:
                state = stat.read().rpartition(b") ")[2][:1]
            if pid > os.getpid() and state != b"T":
                os.kill(pid, signal.SIGSTOP)
                frozen.append(pid)
        except (FileNotFoundError, ProcessLookupError):
            pass


def thaw(_call):
    while frozen:
        try:
            os.kill(frozen.pop(), signal.SIGCONT)
        except ProcessLookupError:
            pass


OPERATIONS = {
    "spawn": processes.spawn,
    "write": processes.write,
    "closeInput": processes.close_input,
    "resize": processes.resize,
    "kill": processes.kill,
    "watch": inotify.watch,
    "upload": upload,
    "download": download,
    "freeze": freeze,
    "thaw": thaw,
}


class Call(socketserver.StreamRequestHandler):
    def send(self, **answer):
        self.wfile.write(json.dumps(answer).encode() + b"\n")

    def handle(self):
        request = json.loads(self.rfile.readline())
        try:
            try:
                OPERATIONS[request.pop("op")](self, **request)
            except OSError as error:
                self.send(error=errno.errorcode[error.errno], message=str(error))
                self.connection.shutdown(1)
                while self.rfile.read1(CHUNK):
                    pass
        except ConnectionError:
            pass


class Server(socketserver.ThreadingUnixStreamServer):
    request_queue_size = 512


with Server(sys.argv[1], Call) as server:
    print("ready", flush=True)
    server.serve_forever()
