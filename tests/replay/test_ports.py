"""Each request to the relay has a connection of its own, so their ports must not pile up."""

import os
import socket
import sys
from pathlib import Path

from oloproof_action.sandbox import boot
from support.tools import run

CONNECTS_THEN_BINDS = """
import socket, sys, oloproof_calls
oloproof_calls.report_connections()
with socket.create_connection(("127.0.0.1", int(sys.argv[1]))) as connection:
    address = connection.getsockname()
with socket.socket() as again:
    again.bind(address)
print(address[1])
"""


def test_the_port_of_a_closed_connection_is_free_at_once(tmp_path):
    log = tmp_path / "connections"
    log.touch()
    with socket.create_server(("127.0.0.1", 0)) as relay:
        port = relay.getsockname()[1]
        settings = {"OLOPROOF_CONNECTIONS": f"{port}:{log}"}
        folder = Path(boot.__file__).parent
        printed = run(sys.executable, "-c", CONNECTS_THEN_BINDS, port, cwd=folder, env=os.environ | settings)
    assert log.read_text().split()[0] == printed.strip()
