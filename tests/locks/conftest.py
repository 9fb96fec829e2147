import socket
import subprocess

import pytest

from tests.support.parts import require
from tests.support.waiting import wait_for


class RedisServer:
    """A real server on a free loopback port. Its keys outlast a restart."""

    password = "s3cret-word"

    def __init__(self, folder):
        self._folder = folder
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"redis://:{self.password}@127.0.0.1:{self.port}"

    def start(self):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--requirepass", self.password]
        command = [require("redis-server"), *options, "--appendonly", "yes", "--dir", str(self._folder)]
        log = self._folder / "redis.log"
        with log.open("w") as output:
            self._process = subprocess.Popen(command, stdout=output)
        wait_for(lambda: "Ready to accept" in log.read_text(), log.read_text)

    def stop(self):
        self._process.terminate()
        self._process.wait()


@pytest.fixture
def redis_server(tmp_path):
    server = RedisServer(tmp_path)
    server.start()
    yield server
    server.stop()
