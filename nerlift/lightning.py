"""The same modules and DataModule, for a Trainer from the `lightning` package."""

# mypy: disable-error-code=misc

import lightning.pytorch as second
import pytorch_lightning as first

from nerlift.training import data, modules
from nerlift.training.metric import SpanF1

__all__ = ["AdaptedModule", "MultModule", "NerDataModule", "SourceModule", "SpanF1"]


# As a second parent, each of these comes after nerlift's methods, and before those of `pytorch_lightning`.
class _Module(second.LightningModule, first.LightningModule):
    pass


class _DataModule(second.LightningDataModule, first.LightningDataModule):
    pass


class SourceModule(modules.SourceModule, _Module):
    __doc__ = modules.SourceModule.__doc__


class AdaptedModule(modules.AdaptedModule, _Module):
    __doc__ = modules.AdaptedModule.__doc__


class MultModule(modules.MultModule, _Module):
    __doc__ = modules.MultModule.__doc__


class NerDataModule(data.NerDataModule, _DataModule):
    __doc__ = data.NerDataModule.__doc__
