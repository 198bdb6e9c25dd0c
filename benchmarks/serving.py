"""The throughput and latency of `nerlift serve`, with 32 clients that each send a text at a time."""

import argparse
import asyncio
import json
import re
import subprocess
import sys
import time
from statistics import quantiles

import nerlift


async def client(port, texts, wanted, latencies):
    """A bare client, which leaves the cores to the server."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    for text, entities in zip(texts, wanted, strict=True):
        body, started = json.dumps({"texts": [text]}).encode(), time.perf_counter()
        writer.write(
            b"POST /tag HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)
        )
        size = re.search(rb"content-length: (\d+)", await reader.readuntil(b"\r\n\r\n"))[1]
        [found] = json.loads(await reader.readexactly(int(size)))["entities"]
        latencies.append(time.perf_counter() - started)
        if [(each["text"], each["label"]) for each in found] != [entity[:2] for entity in entities]:
            sys.exit(f"The answer for {text!r} is not that of Tagger.tag.")
    writer.close()


async def measure(port, sentences, wanted, clients):
    texts, latencies, started = [each.text for each in sentences], [], time.perf_counter()
    await asyncio.gather(
        *(client(port, texts[n::clients], wanted[n::clients], latencies) for n in range(clients))
    )
    seconds, cuts = time.perf_counter() - started, quantiles(latencies, n=100)
    rates = (
        f"{len(texts) / seconds:,.0f} requests and {sum(map(len, sentences)) / seconds:,.0f} tokens a second"
    )
    print(
        f"{clients} clients: {rates}; latency {1000 * cuts[49]:.1f} ms, and {1000 * cuts[98]:.1f} ms at 99%"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("corpus")
    parser.add_argument("--texts", type=int, default=10_000)
    options = parser.parse_args()
    sentences = nerlift.read_corpus(options.corpus)[: options.texts]
    wanted = nerlift.load(options.model).tag([each.text for each in sentences])
    command = [sys.executable, "-m", "nerlift", "serve", options.model, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            port = int(re.search(r":(\d+)/tag", server.stdout.readline())[1])
            asyncio.run(measure(port, sentences, wanted, 32))
            asyncio.run(measure(port, sentences[: len(sentences) // 10], wanted[: len(sentences) // 10], 1))
        finally:
            server.terminate()
