"""`nerlift serve`: a tagger behind HTTP."""

import ipaddress
import logging
import socket
from pathlib import Path
from typing import Annotated

import typer

from nerlift.cli.tagging import Device, Model, load_tagger
from nerlift.errors import NerliftError, needing_extra

log = logging.getLogger(__name__)

# A web page could reach a loopback server under a name of its own. Containers use the last two.
_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]", "host.docker.internal", "host.containers.internal")


def serve(
    model: Model,
    host: Annotated[
        str, typer.Option(help="The address to listen on. 0.0.0.0 lets in anyone who can reach this machine.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 9090,
    device: Device = None,
) -> None:
    """Tag text over HTTP, for your own programs and for Label Studio."""
    with needing_extra("serve", "Serving"):
        import uvicorn

        from nerlift.serving.app import make_app
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise NerliftError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Change --port or --host."
        ) from None
    # Otherwise each answer waits 40 ms for the client to confirm its header.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    address, port = listener.getsockname()[:2]
    tagger = load_tagger(model, device)
    tagger.tag(["The first text compiles the kernels."])
    is_local = ipaddress.ip_address(address).is_loopback
    if not is_local:
        log.warning("The server asks for no password, and other machines can reach it.")
    name = Path(model).resolve().parent.name if Path(model).name == "model" else Path(model).name
    app = make_app(tagger, name or "nerlift", (*_LOOPBACK_NAMES, address) if is_local else ("*",))
    shown = f"[{address}]" if ":" in address else address
    print(
        f"Tagging at http://{shown}:{port}/tag. For Label Studio, the address is http://{shown}:{port}",
        flush=True,
    )
    # The access log would hold each address, and with it any text that a client put there.
    uvicorn.Server(uvicorn.Config(app, access_log=False, log_level="warning", server_header=False)).run(
        [listener]
    )
