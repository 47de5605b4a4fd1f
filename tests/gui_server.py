"""Runs `attune gui`, and speaks to it as its page does."""

import contextlib
import http.client
import json
import os
import signal
import subprocess
from urllib.parse import urlencode, urlsplit

from harness import TIMEOUT_S, wait_until

DISPLAYS = ("DISPLAY", "WAYLAND_DISPLAY", "SSH_CONNECTION")


class Server:
    def __init__(self, attune, *arguments, **variables):
        self.folder = attune.directory
        self.process = subprocess.Popen(
            attune.command("gui", *arguments),
            cwd=self.folder,
            env={name: os.environ[name] for name in os.environ if name not in DISPLAYS} | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self.address = self.process.stdout.readline().strip()
        self.url = urlsplit(self.address)
        self.token, self.origin = self.url.path.strip("/"), f"http://{self.url.netloc}"

    def request(self, path, method="GET", body=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.url.port, timeout=TIMEOUT_S)
        with contextlib.closing(connection):
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            return response.status, response.read()

    def ask(self, question, *pairs, **parameters):
        query = urlencode([*pairs, *parameters.items()])
        return json.loads(self.request(f"/{self.token}/api/{question}?{query}")[1])

    def order(self, command, **body):
        path = f"/{self.token}/api/{command}"
        return json.loads(self.request(path, "POST", json.dumps(body), Origin=self.origin)[1])

    def start(self, *target, **more):
        return self.order("start", **order_of(*target) | more)

    def await_run(self, *states, saying=""):
        def look():
            now = self.ask("run")
            assert now["state"] in states or now["state"] not in ("done", "failed"), now
            return now["state"] in states and saying in now["output"] and now

        return wait_until(look)

    def results(self):
        return {result["name"]: result for result in self.ask("project")["results"]}

    def end(self):
        """As Ctrl-C does. Gives what the server said."""
        os.killpg(self.process.pid, signal.SIGINT)
        _, said = self.process.communicate(timeout=TIMEOUT_S)
        assert self.process.returncode == 0, said
        return said


def order_of(*target):
    return {"analysis": "hotspots", "name": "", "options": [], "environment": [], "target": target}
