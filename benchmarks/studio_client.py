"""Starts `pliant studio` in a folder, and asks of it what its page does."""

import http.client
import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np
from common import PLIANT


class Client:
    def __init__(self, address: str, process: subprocess.Popen[str]) -> None:
        self.address = address
        self.process = process
        self.host, self.path = urlsplit(address)[1:3]

    def send(self, path: str, body: Any = None, **headers: str) -> tuple[int, bytes]:
        connection = http.client.HTTPConnection(self.host)
        try:
            connection.request("GET" if body is None else "POST", path, body, headers)
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()

    def ask(self, action: str, **request: object) -> dict[str, Any]:
        """Raises `ValueError` with the studio's message."""
        status, body = self.send(self.path + action, json.dumps(request))
        if status != 200:
            raise ValueError(body.decode())
        at = 4 + int.from_bytes(body[:4], "little")
        answer: dict[str, Any] = json.loads(body[4:at])
        for array in answer["arrays"]:
            values = body[at : (at := at + array["bytes"])]
            answer[array["name"]] = np.frombuffer(values, array["type"].removesuffix("Array").lower())
        return answer


@contextmanager
def studio(folder: Path, *arguments: str, port: int = 0, program: Path | None = None) -> Iterator[Client]:
    command = [str(program or PLIANT), "studio", *arguments, "--port", str(port), "--no-browser", "--quiet"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            if server.stdout is None or not (address := server.stdout.readline().strip()):
                raise RuntimeError("the studio did not start")
            yield Client(address, server)
        finally:
            server.terminate()
