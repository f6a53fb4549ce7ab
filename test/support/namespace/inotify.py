"""A watch over inotify with the weaknesses of E2B's: any error ends it, and a rename can mislabel events."""

import ctypes
import errno
import os
import select
import struct

libc = ctypes.CDLL(None, use_errno=True)

MOVED_FROM, MOVED_TO, CREATE, OVERFLOW, IS_FOLDER = 0x40, 0x80, 0x100, 0x4000, 0x40000000
SELF = 0x400 | 0x800
KINDS = {0x2: "write", 0x4: "chmod", MOVED_FROM | 0x800: "rename", MOVED_TO | CREATE: "create", 0x200 | 0x400: "remove"}
HEADER = struct.Struct("iIII")


def checked(result):
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def events(batch):
    offset = 0
    while offset < len(batch):
        descriptor, mask, cookie, length = HEADER.unpack_from(batch, offset)
        offset += HEADER.size + length
        yield descriptor, mask, cookie, os.fsdecode(batch[offset - length : offset].rstrip(b"\0"))


def watch(call, path, recursive):
    with open(checked(libc.inotify_init1(os.O_CLOEXEC)), "rb", buffering=0) as queue:
        folders = {}
        moved = {}

        def add(folder):
            folders[checked(libc.inotify_add_watch(queue.fileno(), os.fsencode(folder), sum(KINDS)))] = folder

        def add_tree(top):
            add(top)
            for parent, names, _files in os.walk(top) if recursive else []:
                for name in names:
                    if not os.path.islink(os.path.join(parent, name)):
                        add(os.path.join(parent, name))

        def relabel(old, new):
            # By the prefix of the text, so that renaming "src" also relabels "src2".
            for descriptor, folder in folders.items():
                if folder.startswith(old):
                    folders[descriptor] = new + folder[len(old) :]

        add_tree(path)
        call.send(started=True)
        while call.connection not in select.select([queue, call.connection], [], [])[0]:
            for descriptor, mask, cookie, name in events(queue.read(64 << 10)):
                if mask & OVERFLOW:
                    raise OSError(errno.EOVERFLOW, "queue or buffer overflow")
                if descriptor not in folders or (mask & SELF and folders[descriptor] != path):
                    continue
                entry = os.path.join(folders[descriptor], name)
                if mask & MOVED_FROM and mask & IS_FOLDER:
                    moved[cookie] = entry
                elif recursive and mask & (CREATE | MOVED_TO) and mask & IS_FOLDER:
                    if cookie in moved:
                        relabel(moved.pop(cookie), entry)
                    add_tree(entry)
                for bits, kind in KINDS.items():
                    if mask & bits:
                        call.send(name=os.fsencode(os.path.relpath(entry, path)).decode(errors="replace"), kind=kind)
