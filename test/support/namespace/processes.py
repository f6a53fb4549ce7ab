"""Processes on real pipes and PTYs. One is reaped only once its output has ended, or after `kill`."""

import errno
import fcntl
import os
import select
import signal
import struct
import subprocess
import termios
import threading
from base64 import b64decode, b64encode

TICK = 0.2
running = {}


class Child:
    def __init__(self, argv, cwd, env, size, stdin):
        self.killed = False
        self.ended = False
        self.writing = threading.Lock()
        if size:
            master, slave = os.openpty()
            set_size(master, size)
            try:
                self.process = subprocess.Popen(
                    ["/usr/bin/setsid", "--ctty", *argv], cwd=cwd, env=env, stdin=slave, stdout=slave, stderr=slave
                )
            finally:
                os.close(slave)
            self.input = open(master, "r+b", buffering=0)
            self.outputs = {self.input: "pty"}
        else:
            pipe = subprocess.PIPE
            self.process = subprocess.Popen(
                argv, cwd=cwd, env=env, stdin=pipe if stdin else subprocess.DEVNULL, stdout=pipe, stderr=pipe
            )
            self.input = self.process.stdin
            self.outputs = {self.process.stdout: "stdout", self.process.stderr: "stderr"}
        if self.input:
            os.set_blocking(self.input.fileno(), False)

    def relay(self, call):
        unfinished = list(self.outputs)
        while unfinished and not (self.killed and self.process.poll() is not None):
            for output in select.select(unfinished, [], [], TICK)[0]:
                try:
                    chunk = os.read(output.fileno(), 32 << 10)
                except BlockingIOError:
                    continue
                except OSError:  # A PTY that nobody has open any more.
                    chunk = b""
                if chunk:
                    call.send(stream=self.outputs[output], data=b64encode(chunk).decode())
                else:
                    unfinished.remove(output)

    def close(self):
        self.ended = True
        with self.writing:
            for file in filter(None, [self.input, *self.outputs]):
                file.close()


def set_size(terminal, size):
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("HHHH", size["rows"], size["columns"], 0, 0))


def child_with(pid):
    if pid not in running:
        raise OSError(errno.ESRCH, "no such process")
    return running[pid]


def spawn(call, argv, cwd, env, size=None, stdin=False):
    child = Child(argv, cwd, env, size, stdin)
    running[child.process.pid] = child
    call.send(pid=child.process.pid)
    child.relay(call)
    status = child.process.wait()
    del running[child.process.pid]
    child.close()
    if status >= 0:
        call.send(code=status)
    else:
        call.send(signal=signal.strsignal(-status).lower())


def write(_call, pid, data):
    child = child_with(pid)
    rest = memoryview(b64decode(data))
    with child.writing:
        while rest:
            if child.ended or not child.input or child.input.closed:
                raise OSError(errno.EPIPE, "stdin not enabled or closed")
            try:
                rest = rest[os.write(child.input.fileno(), rest) :]
            except BlockingIOError:
                select.select([], [child.input], [], TICK)


def close_input(_call, pid):
    child = child_with(pid)
    with child.writing:
        if child.input:
            child.input.close()


def resize(_call, pid, size):
    set_size(child_with(pid).input, size)


def kill(_call, pid, name):
    child_with(pid).killed = True
    os.kill(pid, signal.Signals[name])
