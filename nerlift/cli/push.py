"""`nerlift push`: a model folder and its card, to the Hugging Face hub."""

from typing import Annotated

import typer


def push(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A model folder, or the run that made it.")],
    repository: Annotated[str, typer.Argument(metavar="REPO", help="The hub id to give it: owner/name.")],
    public: Annotated[bool, typer.Option("--public", help="Let anyone download it.")] = False,
) -> None:
    """Upload a model to the Hugging Face hub, private unless told otherwise, and print its address."""
    from nerlift.tagging.sharing import push_model

    print(push_model(model, repository, public))
