"""Messages between the runner and a keeper. Imports little, because each keeper pays for it."""

import marshal
import socket

_LENGTH_BYTES = 4
_MAX_DESCRIPTORS = 3


def send(link: socket.socket, message: object, descriptors: tuple[int, ...] = ()) -> None:
    data = marshal.dumps(message)  # type: ignore[arg-type]
    socket.send_fds(link, [len(data).to_bytes(_LENGTH_BYTES)], descriptors)
    link.sendall(data)


def receive(link: socket.socket) -> tuple[object, list[int]]:
    """Raises EOFError or ConnectionError once the other side is gone."""
    header, descriptors, _, _ = socket.recv_fds(link, _LENGTH_BYTES, _MAX_DESCRIPTORS)
    if not header:
        raise EOFError
    return marshal.loads(link.recv(int.from_bytes(header), socket.MSG_WAITALL)), descriptors
