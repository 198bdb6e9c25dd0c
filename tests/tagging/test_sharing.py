"""Pushing and fetching, with the real client and a stand-in for the hub on this machine."""

import base64
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from multiprocessing import get_context
from pathlib import Path
from threading import Thread

import pytest
import torch
from tokenizers import Tokenizer
from tokenizers.models import WordLevel

import nerlift
from nerlift.errors import NerliftError
from nerlift.nn.bases.transformer.bert import BertBase
from nerlift.nn.network import Network
from nerlift.tagging.folder import save_model
from nerlift.tagging.model import Model
from nerlift.tagging.sharing import push_model

TOKEN = "hf_dummy"
OWN_FILES = {"README.md", "config.json", "weights.safetensors"}
VECTOR_FILES = {"vectors.json", "vectors.safetensors"}


class Repository:
    def __init__(self, private, files=()):
        self.private, self.commits = private, {}
        self.commit(dict(files))

    def commit(self, files):
        self.files, self.sha = files, hashlib.sha1(repr((len(self.commits), files)).encode()).hexdigest()
        self.commits[self.sha] = files


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, content, headers = self.route(self.server, self.path.partition("?")[0], body)
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else content)

    do_GET = do_HEAD = do_POST = do_PUT = answer

    def log_message(self, *_):
        pass

    def route(self, hub, path, body):
        is_owner = self.headers.get("Authorization") == f"Bearer {TOKEN}"
        if path == "/api/validate-yaml":
            return 200, {}, {}
        if path.startswith("/large/"):
            hub.large[hashlib.sha256(body).hexdigest()] = body
            return 200, {}, {}
        if path == "/api/repos/create":
            if not is_owner:
                return 401, {"error": "Invalid credentials"}, {"X-Error-Message": "Invalid credentials"}
            asked = json.loads(body)
            name = f"{asked['organization'] or 'me'}/{asked['name']}"
            status = 409 if name in hub.repositories else 200
            hub.repositories.setdefault(
                name, Repository(asked.get("private") or asked.get("visibility") == "private")
            )
            return status, {"url": f"{hub.url}/{name}"}, {}
        match = re.fullmatch(r"(?:/api/models)?/(me/[\w-]+)(.*)", path)
        repository = match and hub.repositories.get(match[1])
        if not repository or (repository.private and not is_owner):
            return 401, {"error": "Repository not found"}, {"X-Error-Code": "RepoNotFound"}
        return self.within(hub, repository, *match.groups(), body)

    def within(self, hub, repository, name, action, body):
        if action.startswith("/resolve/"):
            revision, file = action.split("/", 3)[2:]
            sha = repository.sha if revision == "main" else revision
            if (content := repository.commits[sha].get(file)) is None:
                return 404, {}, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": sha}
            if self.command == "GET":
                hub.downloads.append(file)
                if files := hub.after_download.pop(name, None):
                    repository.commit(files)
            return 200, content, {"X-Repo-Commit": sha, "ETag": f'"{hashlib.sha256(content).hexdigest()}"'}
        if action == "/preupload/main":
            paths = [file["path"] for file in json.loads(body)["files"]]
            modes = {path: "lfs" if path.endswith(".safetensors") else "regular" for path in paths}
            files = [{"path": p, "uploadMode": mode, "shouldIgnore": False} for p, mode in modes.items()]
            return 200, {"files": files}, {}
        if action == ".git/info/lfs/objects/batch":
            actions = {"actions": {"upload": {"href": f"{hub.url}/large/"}}}
            return 200, {"objects": [item | actions for item in json.loads(body)["objects"]]}, {}
        if action == "/commit/main":
            files = dict(repository.files)
            for line in map(json.loads, body.splitlines()):
                kind, value = line["key"], line["value"]
                if kind == "deletedFile":
                    del files[value["path"]]
                elif kind == "lfsFile":
                    files[value["path"]] = hub.large[value["oid"]]
                elif kind == "file":
                    files[value["path"]] = base64.b64decode(value["content"])
            repository.commit(files)
            url = f"{hub.url}/{name}/commit/{repository.sha}"
            return 200, {"commitUrl": url, "commitOid": repository.sha}, {}
        siblings = [{"rfilename": file} for file in repository.files]
        return (
            200,
            {"id": name, "private": repository.private, "sha": repository.sha, "siblings": siblings},
            {},
        )


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server, pytest.MonkeyPatch.context() as patch:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.repositories, server.large, server.downloads, server.after_download = {}, {}, [], {}
        for name in [name for name in os.environ if re.match("HF_|HUGGING|.*_PROXY$", name.upper())]:
            patch.delenv(name)
        home = str(tmp_path_factory.mktemp("hub"))
        settings = {"ENDPOINT": server.url, "HOME": home, "TOKEN": TOKEN}
        for name, value in (settings | {"HUB_DISABLE_XET": "1", "HUB_DISABLE_TELEMETRY": "1"}).items():
            patch.setenv(f"HF_{name}", value)
        Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def client(hub):
    """The library reads the hub's address on import, so every call is made in a fresh process."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:

        def call(function, *arguments, token=TOKEN):
            pool.submit(exec, f"import os; os.environ['HF_TOKEN'] = {token!r}", {}).result()
            return pool.submit(function, *arguments).result()

        yield call


@pytest.fixture
def folder(news_model, tmp_path):
    return shutil.copytree(news_model, tmp_path / "run" / "model")


@pytest.fixture(scope="module")
def plain_model(tmp_path_factory, news):
    """A model with no table of vectors."""
    folder = tmp_path_factory.mktemp("plain") / "model"
    nerlift.SourceModule.from_corpus(news, 8, base_settings={"units": 4}).save_model(folder)
    return folder


def files_of(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def nerlift_command(*arguments, **environment):
    command = [sys.executable, "-c", "from nerlift.cli.main import main; main()", *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done


def test_a_run_is_pushed_privately_without_its_other_files_and_loads_again(hub, client, folder, news):
    for stray in (folder / "train.conll", folder.parent / "test.conll"):
        stray.write_text("secret O\n")
    with (folder / "README.md").open("a") as card:
        card.write("Licence: CC0\n")
    done = nerlift_command("push", folder.parent, "news")
    assert done.stdout == f"{hub.url}/me/news\n"
    assert "holds no text that it was trained on" in done.stderr
    repository = hub.repositories["me/news"]
    assert repository.private
    assert set(repository.files) == OWN_FILES | VECTOR_FILES
    card = repository.files["README.md"].decode()
    assert 'nerlift.load("me/news")' in card and card.endswith("Licence: CC0\n")
    expected = nerlift.load(folder).tag(news[:20])
    assert any(expected)
    assert client(nerlift.load, "me/news").tag(news[:20]) == expected


def test_only_the_models_files_are_fetched_once_and_then_serve_offline(hub, client, folder, tmp_path, news):
    hub.repositories["me/once"] = Repository(False, files_of(folder) | {"data.csv": b"large"})
    hub.downloads.clear()
    client(nerlift.load, "me/once", token="")
    assert set(hub.downloads) == (OWN_FILES | VECTOR_FILES) - {"README.md"}
    hub.downloads.clear()
    client(nerlift.load, "me/once")
    assert not hub.downloads
    del hub.repositories["me/once"]
    sentence = next(sentence for sentence in news if sentence.spans)
    (tmp_path / "text.txt").write_text(sentence.text)
    done = nerlift_command("tag", "me/once", tmp_path / "text.txt", HF_HUB_OFFLINE="1")
    assert nerlift.load(folder).tag([sentence.text])[0][0].label in done.stdout


def test_jobs_that_start_together_download_once(hub, client, folder):
    hub.repositories["me/busy"] = Repository(False, files_of(folder))
    hub.downloads.clear()
    pool = "__import__('concurrent.futures').futures.ThreadPoolExecutor(4)"
    taggers = client(eval, f"[*{pool}.map(load, ['me/busy'] * 4)]", {"load": nerlift.load})
    assert [tagger.labels for tagger in taggers] == [nerlift.load(folder).labels] * 4
    assert hub.downloads.count("weights.safetensors") == 1


def test_a_push_during_a_download_mixes_nothing_and_is_seen_next_time(hub, client, folder, plain_model):
    hub.repositories["me/moving"] = Repository(False, files_of(folder))
    hub.after_download["me/moving"] = files_of(plain_model)
    assert client(nerlift.load, "me/moving").model.network.base.vectors is not None
    assert client(nerlift.load, "me/moving").model.network.base.vectors is None


def test_a_new_model_removes_the_old_ones_files_and_no_others(hub, client, folder, plain_model):
    repository = hub.repositories["me/again"] = Repository(True, files_of(folder) | {"LICENSE": b"CC0"})
    client(push_model, plain_model, "me/again")
    assert set(repository.files) == OWN_FILES | {"LICENSE"}
    assert repository.files["config.json"] == (plain_model / "config.json").read_bytes()


def test_public_is_asked_for_and_a_linked_card_is_not_followed(hub, client, folder):
    (folder.parent / "notes.txt").write_text("secret")
    (folder / "README.md").unlink()
    (folder / "README.md").symlink_to(folder.parent / "notes.txt")
    client(push_model, folder, "me/open", True)
    assert not hub.repositories["me/open"].private
    assert b'nerlift.load("me/open")' in hub.repositories["me/open"].files["README.md"]


@pytest.mark.parametrize(
    ("private", "files", "public", "message"),
    [
        (False, {}, False, "is public. Give --public"),
        (True, {}, True, "is private"),
        (True, {"config.json": b"{}", "model.safetensors": b""}, False, "not nerlift's"),
    ],
)
def test_an_unfit_repository_is_left_alone(hub, client, folder, private, files, public, message):
    repository = hub.repositories["me/taken"] = Repository(private, files)
    hub.large.clear()
    with pytest.raises(NerliftError, match=message):
        client(push_model, folder, "me/taken", public)
    assert (repository.files, repository.private, hub.large) == (files, private, {})


@pytest.mark.parametrize(
    ("changed", "token", "message"),
    [
        ({"weights.safetensors": "cut"}, TOKEN, "damaged"),
        ({"vectors.json": "{}"}, TOKEN, "damaged"),
        ({"config.json": '{"model_type": "bert"}'}, TOKEN, "not a model of nerlift's"),
        ({}, "", "needs a Hugging Face token"),
        ({}, "hf_expired", "Invalid credentials.*hf auth login"),
    ],
)
def test_a_push_that_cannot_work_creates_nothing(hub, client, folder, changed, token, message):
    for name, content in changed.items():
        (folder / name).write_text(content)
    with pytest.raises(NerliftError, match=message):
        client(push_model, folder, "me/never", token=token)
    assert "me/never" not in hub.repositories


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("me/absent", "no folder me/absent.*no such repository"),
        ("me/hidden", "private one.*HF_TOKEN"),
        ("me/partial", "Cannot get weights.safetensors of me/partial.*missing"),
        ("me/other", "Cannot open me/other as a text encoder"),
        ("me/newer", "me/newer has format 99"),
    ],
)
def test_a_model_that_cannot_be_fetched_says_why_in_one_line(hub, client, folder, name, message):
    hub.repositories |= {
        "me/hidden": Repository(True, files_of(folder)),
        "me/partial": Repository(False, {"config.json": (folder / "config.json").read_bytes()}),
        "me/other": Repository(False, {"config.json": b'{"model_type": "gpt2"}'}),
        "me/newer": Repository(False, {"config.json": b'{"format": 99, "checksum": ""}'}),
    }
    with pytest.raises(NerliftError, match=message) as caught:
        client(nerlift.load, name, token="")
    assert "\n" not in str(caught.value)


def test_a_transformer_model_makes_the_round_trip_and_its_card_names_the_encoder(hub, client, tmp_path):
    words = Tokenizer(WordLevel({"[CLS]": 0, "[SEP]": 1, "[UNK]": 2, "Rome": 3}, "[UNK]")).to_str()
    sizes = {"pieces": 4, "limit": 64, "depth": 1, "heads": 1, "width": 8, "inner_width": 8, "epsilon": 1e-5}
    network = Network(BertBase(words, [0, 1, 2], encoder="me/tiny-bert", mean_pooling=True, **sizes), ["LOC"])
    torch.manual_seed(0)
    for weights in network.parameters():
        torch.nn.init.normal_(weights)
    save_model(Model(network), tmp_path / "model")
    client(push_model, tmp_path / "model", "me/tiny")
    assert b"| Encoder | me/tiny-bert |" in hub.repositories["me/tiny"].files["README.md"]
    fetched = client(nerlift.load, "me/tiny").model.network
    torch.testing.assert_close(fetched.state_dict(), network.state_dict())


def test_pushing_a_model_of_format_1_leaves_its_history_behind(hub, client):
    folder = Path(__file__).parents[1] / "stored/format-1"
    texts = [*json.loads((folder / "expected.json").read_bytes())["bilstm"]]
    client(push_model, folder / "bilstm", "me/old")
    files = hub.repositories["me/old"].files
    assert b"word_counts" in (folder / "bilstm/config.json").read_bytes()
    assert b"word_counts" not in files["config.json"] and b"trained_on" not in files["config.json"]
    assert b"no other text" in files["README.md"]
    assert client(nerlift.load, "me/old").tag(texts) == nerlift.load(folder / "bilstm").tag(texts)
