"""Fewer threads while other programs are using the cores."""

from typing import Any

import torch
from pytorch_lightning import Callback, Trainer

from nerlift.nn.kernels.cpu.free_cores import FreeCores


class Threads(Callback):
    """A transformer is left alone: its operations are long, and their rounding may depend on the threads."""

    _wanted = 0

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        if module.device.type == "cpu" and not module.network.base.defaults.is_stacked:
            self._wanted, self._cores = torch.get_num_threads(), FreeCores()

    def on_train_batch_start(self, *_: Any) -> None:
        if self._wanted and (threads := self._cores.of(self._wanted)) != torch.get_num_threads():
            torch.set_num_threads(threads)

    def on_train_end(self, *_: Any) -> None:
        if self._wanted:
            torch.set_num_threads(self._wanted)
        self._wanted = 0

    def on_exception(self, *_: Any) -> None:
        self.on_train_end()
