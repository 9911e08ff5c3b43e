"""Loopback ports that no parallel run can take."""

import resource
import socket

_held = []

# Each reservation is an open file, and some tests open thousands of connections.
_, _most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
resource.setrlimit(resource.RLIMIT_NOFILE, (min(_most_files, 65536), _most_files))


def reserve_port():
    """A port that stays ours until this process ends, and refuses connections while unused.

    A socket is kept bound to it without listening. Linux then gives the port to nobody who asks
    for any free one, yet lets a server with SO_REUSEADDR listen on it, as often as it restarts.
    """
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    _held.append(holder)
    return holder.getsockname()[1]


def accepts(port):
    """Whether something listens on a loopback port."""
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
