"""The guards, tried against studios that these tests start on loopback."""

import os
from urllib.parse import urlsplit

import httpx
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

import bt_critters as bt
from tests.studio.conftest import SENTRY, WALKER
from tests.studio.harness import RefusedError, app_url, socket_url


def get(url, **headers):
    return httpx.get(url, headers=headers, trust_env=False, follow_redirects=True)


def handshake(url, **headers):
    """The status that a WebSocket's opening request gets."""
    key = {"Sec-WebSocket-Key": "c3R1ZGlvIHRlc3Qga2V5IQ==", "Sec-WebSocket-Version": "13"}
    headers = {"Connection": "Upgrade", "Upgrade": "websocket", **key, **headers}
    with httpx.stream("GET", app_url(url) + "socket", headers=headers, trust_env=False) as response:
        return response.status_code


@pytest.fixture
def secret(tmp_path):
    (path := tmp_path / "secret.yaml").write_text("subtrees: {hidden: {do: the_password}}\n")
    (tmp_path / "outsider.txt").write_text(WALKER)
    return path


def test_each_run_has_its_own_token_and_listens_on_loopback(start):
    url, other = start("sentry.yaml").url, start("sentry.yaml").url
    root, wrong = url.partition("?")[0], f"{url.partition('?')[0]}?{urlsplit(other).query}"
    assert urlsplit(url).hostname == "127.0.0.1"
    page = get(url)
    assert (page.status_code, handshake(url)) == (200, 101)
    policy = page.headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy
    for refused in (root, f"{root}app.js", wrong, app_url(wrong), f"{root}?token=é", url[:-1]):
        assert get(refused).status_code == 403
    assert handshake(wrong) == 403
    with pytest.raises(InvalidStatus):
        connect(f"{root}socket".replace("http", "ws"), proxy=None)


def test_host_and_origin_are_checked_on_http_and_websocket(start):
    url = start("sentry.yaml").url
    port = urlsplit(url).port
    for headers, is_let_in in (
        ({"Host": f"localhost:{port}", "Origin": f"http://localhost:{port}"}, True),
        ({"Host": f"rebound.test:{port}", "Origin": f"http://rebound.test:{port}"}, False),
        ({"Host": "localhost.rebound.test"}, False),
        ({"Origin": "http://other.test"}, False),
        ({"Origin": f"http://127.0.0.1:{port + 1}"}, False),
        ({"Origin": "null"}, False),
    ):
        answers = get(app_url(url), **headers).status_code, handshake(url, **headers)
        assert answers == ((200, 101) if is_let_in else (403, 403)), headers


def test_only_the_apps_own_files_are_served(start):
    app = app_url(start("sentry.yaml").url)
    assert get(app + "app.js").headers["content-type"].startswith("text/javascript")
    for name in ("sentry.yaml", "%2e%2e/pyproject.toml", "..%2f..%2f__init__.py"):
        assert get(app + name).status_code == 404


def test_nothing_outside_the_folder_is_read(start, join, folder, secret):
    (folder / "link.txt").symlink_to(secret.with_name("outsider.txt"))
    (folder / "door").symlink_to(secret.parent)
    client = join(start("yard.txt"))
    for path in ("../outsider.txt", str(secret.with_name("outsider.txt")), "link.txt", "door/outsider.txt"):
        for command, arguments in (
            ("load_world", {"path": path}),
            ("add_critters", {"path": path}),
            ("load_world", {"path": "", "uploads": {"up.txt": f"name Up\nsize 5 5\ncritter {path} 0 0 0"}}),
            ("check_critter", {"path": path}),
            ("open_file", {"path": path}),
            ("open", {"key": path}),
        ):
            with pytest.raises(RefusedError, match=r"outside the studio's folder|not open"):
                client(command, **arguments)
    assert {each["label"] for each in client("choices") if each["origin"] == "folder"} == {
        *("yard.txt", "walker.txt", "forager_critter.yaml")
    }
    assert client.step()["about"]["name"] == "Yard"


@pytest.mark.parametrize(
    "line", ["include: ../secret.yaml\ntree: {use: hidden}", "tree: {brain: ../secret.yaml}"]
)
def test_an_edit_cannot_reach_outside_the_folder(line, start, join, secret):
    client = join(start("sentry.yaml"))
    key = client.state["documents"][0]["key"]
    client("edit", key=key, text=line)
    assert "outside the studio's folder" in client.errors()[0]
    assert len(client("sketch", program=client.program())["places"]) == 1
    with pytest.raises(RefusedError, match="outside the studio's folder"):
        client.apply()


def test_a_file_that_is_opened_cannot_include_one_outside(cli, folder, secret):
    (folder / "wide.yaml").write_text("include: ../secret.yaml\ntree: {use: hidden}")
    code, _, err = cli("studio", folder / "wide.yaml", "--no-browser")
    assert code == 1
    assert "--folder" in err


def test_nothing_is_written_outside_the_folder_or_over_a_file(start, join, folder, secret):
    (folder / "door").symlink_to(secret.parent)
    (folder / "dangling.json").symlink_to(secret.with_name("new.json"))
    client, before = join(start("yard.txt")), sorted(folder.parent.glob("*")) + sorted(folder.glob("*"))
    key = client.step()["documents"][0]["key"]
    names = ("../new.json", str(secret.with_name("new.json")), "door/new.json", "dangling.json", "")
    for name in (*names, "plugin.py", ".hidden.json", "walker.txt", "absent/new.json", "nul\0.json"):
        for command, arguments in (
            ("save_world", {}),
            ("recording", {"form": "json"}),
            ("save_copy", {"key": key}),
        ):
            with pytest.raises(RefusedError, match=r"outside|end the name|hidden|exists|cannot"):
                client(command, name=name, **arguments)
    assert sorted(folder.parent.glob("*")) + sorted(folder.glob("*")) == before
    assert (folder / "walker.txt").read_text() == WALKER


def test_a_hosts_tree_outside_the_folder_can_be_edited_but_not_saved(join, stack, folder):
    (elsewhere := folder / "elsewhere").mkdir()
    agent = bt.load(folder / "sentry.yaml", {"duck": lambda agent: True}).spawn()
    client = join(stack.enter_context(bt.watch(agent, browser=False, folder=elsewhere)))
    key = client.state["documents"][0]["key"]
    client("edit", key=key, text=SENTRY + "# more")
    with pytest.raises(RefusedError, match="no file in the studio's folder"):
        client("save", key=key)
    assert (folder / "sentry.yaml").read_text() == SENTRY


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_not_waited_on(start, join, folder):
    os.mkfifo(folder / "pipe.txt")
    client = join(start("yard.txt"))
    assert "pipe.txt" not in [each["label"] for each in client("choices")]
    with pytest.raises(RefusedError, match="not an ordinary file"):
        client("load_world", path="pipe.txt")


def test_an_upload_past_the_limit_is_cut_off_and_the_world_runs_on(start, join, monkeypatch):
    monkeypatch.setattr("bt_critters.studio.server.MAX_MESSAGE_BYTES", 10_000)
    studio = start("yard.txt")
    with pytest.raises(ConnectionClosed):
        join(studio)("load_world", path="big.txt", text="name Big\nsize 5 5\n" + "// more\n" * 2000)
    assert join(studio).step()["about"]["name"] == "Yard"


def test_bad_requests_get_errors(start, join):
    studio = start("yard.txt")
    client = join(studio)
    for command, arguments, message in (
        ("_add", {}, "no command"),
        ("set_speed", {"speed": 0}, "speed"),
        ("fold", {"place": -1}, "changed meanwhile"),
        ("select", {"key": "9" * 50}, "no longer there"),
        ("new_world", {"width": 90_000, "height": 90_000, "rocks": 0, "food": 0}, "limit"),
        ("add_critters", {"path": "walker.txt", "count": 500}, "no room"),
        ("add_critters", {"path": "walker.txt", "hex": [8, 2]}, "a rock"),
        ("add_breakpoint", {"expression": "__import__('os').getcwd()"}, "expression:1:"),
        ("add_breakpoint", {"expression": "context.__class__"}, "expression:1:"),
        ("write", {"group": "Memory", "name": "energy", "text": "9"}, "cannot be changed"),
    ):
        with pytest.raises(RefusedError, match=message):
            client(command, **arguments)
    with connect(socket_url(studio.url), proxy=None) as socket:
        for junk in ("{", "[]", b"\xff"):
            socket.send(junk)
            assert "error" in socket.recv()
    assert client.step()["roster"]["count"] == 2
