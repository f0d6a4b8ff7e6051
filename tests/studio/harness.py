"""Studios on loopback, and a browser to drive them. The benchmarks use these too."""

import json
import os
import shutil
import threading
import time
from contextlib import contextmanager
from pathlib import Path

from websockets.sync.client import connect

from bt_critters.base.files import read_source
from bt_critters.studio.folder import Folder
from bt_critters.studio.opening import nothing, open_or_repair
from bt_critters.studio.session import Session
from bt_critters.studio.watching import Studio

PATIENCE = float(os.environ.get("STUDIO_PATIENCE", "60"))
QUIET = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]


def find_chromium():
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=QUIET)
        yield browser
        browser.close()


@contextmanager
def studio_of(path, folder=None, **options):
    """What `bt-critters studio PATH` runs, on a thread."""
    is_folder, options = Path(path).is_dir(), {"seed": 1, **options}
    home = Folder(folder or (path if is_folder else Path(path).parent))
    subject = nothing(Path(path).name) if is_folder else open_or_repair(read_source(path), options, home)
    session = Session(subject, is_hosted=False, running=False, speed=10)
    with Studio(session, home, "127.0.0.1", 0, options) as studio:
        driver = threading.Thread(target=studio.drive, daemon=True)
        driver.start()
        yield studio
    driver.join(PATIENCE)


@contextmanager
def ticking(tick, pause=0.002):
    """A host's loop, on a thread. Gives a list that grows by one with each round."""
    rounds, is_over = [], threading.Event()

    def loop():
        while not is_over.wait(pause):
            tick()
            rounds.append(None)

    host = threading.Thread(target=loop, daemon=True)
    host.start()
    try:
        yield rounds
    finally:
        is_over.set()


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "this never came true"
        time.sleep(0.005)
    return result


def app_url(url):
    return url.replace("?token=", "") + "/"


def socket_url(url):
    return app_url(url).replace("http", "ws", 1) + "socket"


class RefusedError(Exception):
    pass


class Client:
    """Talks to a studio as its page does."""

    def __init__(self, socket):
        self.socket, self.state, self.hexes, self._number = socket, {}, b"", 0
        socket.send('{"command": "ready"}')
        self.until(lambda state: state)

    def __call__(self, command, **arguments):
        self._number += 1
        self.socket.send(json.dumps({"id": self._number, "command": command, "arguments": arguments}))
        while (message := self.receive()).get("id") != self._number:
            pass
        if "error" in message:
            raise RefusedError(message["error"])
        return message["result"]

    def program(self, label=None):
        """The id of the watched agent's program, or of the one with this label."""
        return next(it["id"] for it in self.state["programs"] if label in (None, it["label"]))

    def edit(self, text, key=None, **others):
        self.state |= self("edit", key=str(key or self.state["documents"][0]["key"]), text=text, **others)

    def apply(self, label=None):
        return self("apply", program=self.program(label))

    def errors(self, label=None):
        findings = self("findings", program=self.program(label))
        return [it["message"] for it in findings if it["severity"] == "error"]

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition(self.state):
            assert time.monotonic() < deadline, self.state
            self.receive()
        return self.state

    def step(self, count=1):
        goal = self.state["clock"]["steps"] + count
        for _ in range(count):
            self("step")
        return self.until(lambda state: state["clock"]["steps"] == goal)

    def receive(self):
        data = self.socket.recv(PATIENCE)
        if isinstance(data, bytes):
            self.hexes = data
            return {}
        if "state" in (message := json.loads(data)):
            self.state |= message["state"]
            self.socket.send('{"command": "ready"}')
        return message


@contextmanager
def client_of(url):
    with connect(socket_url(url), proxy=None, max_size=None, max_queue=None) as socket:
        yield Client(socket)
