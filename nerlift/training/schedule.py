"""The learning rate over a fit, and how often dev is checked."""

from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler


class LinearSchedule(LRScheduler):
    """Rises from zero over a share of the steps, and falls to zero at the last. Groups may join it later."""

    def __init__(self, optimiser: Optimizer, steps: float, warmup: float, decay: bool) -> None:
        self.steps, self.warmup, self.decay = steps, warmup, decay
        super().__init__(optimiser)

    def get_lr(self) -> list[float]:  # type: ignore[override]
        step = self.last_epoch
        factor = min(
            (step + 1) / max(self.warmup * self.steps, 1), max(0, 1 - self.decay * step / self.steps)
        )
        return [group.setdefault("initial_lr", group["lr"]) * factor for group in self.optimizer.param_groups]

    def state_dict(self) -> dict[str, int]:
        # Not the length of the fit, which may be resumed with more steps.
        return {"last_epoch": self.last_epoch}


def dev_checks(epochs: int, wanted: int, patience: int) -> tuple[int, int]:
    """Return the epochs between checks, which divide `epochs` so that the last is checked, and the patience.

    Where `epochs` has no fitting divisor, checks come more often than wanted, and the patience stretches.
    """
    usual = max(1, epochs // wanted)
    gap = max(gap for gap in range(1, usual + 1) if epochs % gap == 0)
    return gap, patience * usual // gap
