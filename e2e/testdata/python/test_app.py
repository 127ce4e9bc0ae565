import multiprocessing
import os
import pty
import socket


def test_localhost():
    with socket.create_server(("localhost", 0)) as server:
        socket.create_connection(server.getsockname()).close()


def test_shared_memory():
    with multiprocessing.Pool(2) as pool:  # its locks are in /dev/shm
        assert pool.map(abs, [-1, -2]) == [1, 2]


def test_pty():
    assert os.ttyname(pty.openpty()[1]).startswith("/dev/pts/")
