import asyncio
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from label_studio_sdk.label_interface import LabelInterface

import nerlift
from nerlift.serving import app
from nerlift.serving.batching import Batcher

SETUP = """<View>
  <Header value="Names"/><Text name="title" value="$title"/>
  <Labels name="ner" toName="body"><Label value="per"/>
    <Label value="Place" predicted_values="GPE, LOC"/></Labels>
  <Text name="body" value="$article"/>
</View>"""


@pytest.fixture(scope="module")
def tagger(news_model):
    return nerlift.load(news_model)


@pytest.fixture(scope="module")
def client(news_model):
    command = [sys.executable, "-m", "nerlift", "serve", str(news_model), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+", process.stdout.readline())[0]
            with httpx.Client(base_url=address, timeout=60, trust_env=False) as client:
                yield client
        finally:
            process.send_signal(signal.SIGINT)
        # It logs nothing, so it logs no text.
        assert process.communicate(timeout=30) == ("", "")


def test_none_of_many_clients_gets_the_answer_of_another(client, tagger, news):
    def ask(number):
        texts = [f"{number} {each.text}" for each in news[number : number + 1 + number % 3 * 40]]
        wanted = [[entity._asdict() for entity in entities] for entities in tagger.tag(texts, 0.5)]
        return client.post("/tag", json={"texts": texts, "min_score": 0.5}).json()["entities"] == wanted

    with ThreadPoolExecutor(32) as pool:
        assert all(pool.map(ask, range(96)))


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b'{"texts": "secret"}', 400),
        (b'{"texts": ["secret"], "secret": 1}', 400),
        (b'{"texts": ["secret"], "min_score": NaN}', 400),
        (b"secret \xff", 400),
        (b"[" * 100_000, 400),
        (b'{"texts": ["%s"]}' % (b"secret " * 150_000), 413),
        (b'{"texts": [%s""]}' % (b'"",' * app.MOST_TEXTS), 413),
        (b" " * (app.MOST_BYTES + 1), 413),
        (b'{"texts": ["secret \\ud83d", ""]}', 200),
        (b'{"texts": []}', 200),
    ],
    ids=range(10),
)
def test_a_bad_request_is_refused_without_its_text(client, body, status):
    for content in (body, iter([body])):
        response = client.post("/tag?secret", content=content)
        assert response.status_code == status and (status == 200 or "secret" not in response.json()["error"])


def test_it_answers_only_to_local_names(client, tagger):
    assert client.get("/health").json()["labels"] == [*tagger.labels]
    assert client.get("/health", headers={"Host": "other.example"}).status_code == 400


def test_label_studio_accepts_the_predictions(client, tagger, news):
    assert client.post("/setup", json={"project": "1.1", "schema": SETUP, "extra_params": None}).json()[
        "model_version"
    ]
    texts = [each.text for each in news[:20]]
    tasks = [{"id": n, "data": {"title": "x", "article": text}} for n, text in enumerate(texts)]
    asked = {"tasks": tasks, "label_config": SETUP, "project": "1.1", "params": {"context": None}}
    results = client.post("/predict", json=asked).json()["results"]
    assert all(map(LabelInterface(SETUP).validate_prediction, results))
    names = {"PER": "per", "LOC": "Place"}
    wanted = [
        [(e.start, e.end, [names[e.label]]) for e in each if e.label in names] for each in tagger.tag(texts)
    ]
    found = [
        [(r["value"]["start"], r["value"]["end"], r["value"]["labels"]) for r in e["result"]] for e in results
    ]
    assert found == wanted and any(wanted)


@pytest.mark.parametrize(
    ("setup", "message"),
    [
        ("<View>", "not valid XML"),
        ("<View/>", "needs a <Text>"),
        (SETUP.replace('"$article"', '"$article" valueType="url"'), "fetches no address"),
        (SETUP.replace('"per"', '"Drug"').replace("LOC", ""), "none of the model's types"),
    ],
)
def test_a_setup_that_cannot_work_is_explained(client, setup, message):
    assert message in client.post("/setup", json={"schema": setup}).json()["error"]


class Echo:
    labels = ()

    def __init__(self):
        self.batches = []

    def predict(self, texts):
        self.batches.append(texts)
        if "secret" in texts:
            raise KeyError(texts)
        return [text.upper() for text in texts]


def test_requests_share_a_batch_and_one_that_fails_fails_alone():
    async def ask(*requests):
        batcher = Batcher(echo)
        return await asyncio.gather(*map(batcher.predict, requests), return_exceptions=True)

    echo = Echo()
    first, failed, last = asyncio.run(ask(["a", "b"], ["secret"], ["c"]))
    assert (first, type(failed), last) == (["A", "B"], KeyError, ["C"])
    assert echo.batches[0] == ["a", "b", "secret", "c"]


def test_a_full_queue_is_refused_and_a_failure_is_logged_without_its_text(monkeypatch, caplog):
    async def ask():
        transport = httpx.ASGITransport(app.make_app(Echo()))
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
            return await asyncio.gather(*(client.post("/tag", json={"texts": ["secret"]}) for _ in range(3)))

    monkeypatch.setattr(app, "MOST_REQUESTS", 2)
    assert [response.status_code for response in asyncio.run(ask())] == [500, 500, 503]
    assert "KeyError" in caplog.text and "secret" not in caplog.text
