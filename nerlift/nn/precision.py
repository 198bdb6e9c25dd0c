"""Where bfloat16 is worth using: it doubles a transformer's speed in hardware, and is far slower without."""

import torch
from torch import nn

from nerlift.nn.kernels.cpu.simd import HAS_BFLOAT16


def has_bfloat16(accelerator: str) -> bool:
    if accelerator != "cpu" and torch.cuda.is_available():
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return HAS_BFLOAT16


def mixed_precision(accelerator: str) -> str:
    """Return a Trainer's `precision`."""
    return "bf16-mixed" if has_bfloat16(accelerator) else "32-true"


def bfloat16_products(module: nn.Module, is_wanted: bool = True) -> torch.autocast:
    device = next(module.parameters()).device.type
    is_used = is_wanted and device in ("cpu", "cuda") and has_bfloat16(device)
    return torch.autocast(device if is_used else "cpu", torch.bfloat16, enabled=is_used)
