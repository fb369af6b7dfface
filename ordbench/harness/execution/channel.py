"""Messages between the parent and a worker: pickles on a socket, each after its length."""

import pickle
import select
import socket
import struct
import sys
from typing import Any

LENGTH = struct.Struct("<Q")


def send(end: socket.socket, message: Any) -> None:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    end.sendall(LENGTH.pack(len(data)) + data)


def readable(ends: list[socket.socket], seconds: float) -> bool:
    """Wait until one of the sockets has data or is closed, and say whether one is."""
    if sys.platform == "win32":
        # It has no poll, and its select takes 512 sockets. Callers with more wait only briefly.
        return bool(ends and select.select(ends[:512], [], [], seconds)[0])
    poll = select.poll()  # select fails on descriptors numbered above 1,023
    for end in ends:
        poll.register(end, select.POLLIN)
    return bool(poll.poll(1000 * seconds))


class Inbox:
    """The receiving end. Half a message from a killed sender never blocks it."""

    def __init__(self, end: socket.socket) -> None:
        self.end = end
        self.partial = bytearray()  # the start of a message whose rest has not come
        self.closed = False

    def arrived(self, seconds: float) -> list[Any]:
        """Give the whole messages that come until the sender goes, or pauses for `seconds`."""
        while not self.closed and readable([self.end], seconds):
            self._read()
        return self._parse()

    def wait(self) -> list[Any]:
        """Wait for at least one message. Give none if the sender has gone."""
        while not (messages := self._parse()) and not self.closed:
            self._read()
        return messages

    def _read(self) -> None:
        try:
            data = self.end.recv(1 << 18)
        except ConnectionError:
            data = b""
        self.partial += data
        self.closed = not data

    def _parse(self) -> list[Any]:
        messages, start, data = [], 0, self.partial
        while len(data) - start >= LENGTH.size:
            stop = start + LENGTH.size + LENGTH.unpack_from(data, start)[0]
            if stop > len(data):
                break
            messages.append(pickle.loads(data[start + LENGTH.size : stop]))
            start = stop
        del data[:start]
        return messages
