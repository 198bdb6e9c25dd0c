"""Both directions of an LSTM's recurrence over sequences laid end to end, with no padding.

Sequences go through in groups of similar length, longest first, so that a step is one small matrix
product over the group's live rows. Gates are in torch's order: input, forget, candidate, output.
All groups go forwards before any goes backwards, so that threads seldom write to one cache line.
"""

from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor

from nerlift.jit import inner, jit
from nerlift.nn.kernels.cpu.matmul import matmul, multiply, strided
from nerlift.nn.kernels.cpu.runtime import array, empty, launch
from nerlift.nn.kernels.cpu.simd import LANES32, load, prefetch, sigmoid, splat, store, tanh

GROUP = 36
NOTHING = np.empty((0, 0), np.float32)


@inner
def _place(plan: Any, member: int, step: int, direction: int) -> int:
    """Return the row of the element that a sequence reads at a step."""
    return plan[member, 1] + (plan[member, 2] - 1 - step if direction else step)


@inner
def _target(plan: Any, member: int, step: int, place: int, final: bool) -> int:
    """Return the row of the output that a step's state goes to, or -1."""
    if not final:
        return place
    return plan[member, 0] if step == plan[member, 2] - 1 else -1


@inner
def _scratch(rows: int, width: int) -> Any:
    block = np.empty((rows, width), np.float32)
    for row in range(rows):
        for column in range(width):
            block[row, column] = 0
    return block


@inner
def _whole(width: int) -> int:
    """Return the columns that fill whole registers. Those need no masks, which are slow under AVX2."""
    return width - width % LANES32


@inner
def _put_row(target: Any, row: int, start: int, source: Any, source_row: int) -> None:
    whole = _whole(source.shape[1])
    for column in range(0, whole, LANES32):
        store(target, row, start + column, LANES32, load(source, source_row, column, LANES32))
    rest = source.shape[1] - whole
    if rest:
        store(target, row, start + whole, rest, load(source, source_row, whole, rest))


@inner
def _forward_group(
    plan: Any, direction: int, inputs: Any, index: Any, weight: Any, final: bool, results: Any
) -> None:
    out, gates, cells, before = results
    size, live = weight.shape[0], len(plan)
    hidden, cell = _scratch(live, size), _scratch(live, size)
    sums, zeros = _scratch(live, 4 * size), _scratch(live, 4 * size)
    gate_at, state_at, one = direction * 4 * size, direction * size, splat(np.float32(1))
    whole_units, whole_gates = _whole(size), _whole(4 * size)
    # tanh(x) is 2 sigmoid(2x) - 1, so one loop serves all four gates.
    slopes = _scratch(1, 4 * size)
    for column in range(4 * size):
        slopes[0, column] = 1 + (column // size == 2)

    def open_gates(member: int, source: int, place: int, column: int, count: int) -> None:
        slope = load(slopes, 0, column, count)
        total = load(sums, member, column, count) + load(inputs, source, gate_at + column, count)
        gate = slope * sigmoid(slope * total) - (slope - one)
        store(sums, member, column, count, gate)
        if len(gates):
            store(gates, place, gate_at + column, count, gate)

    def advance(member: int, place: int, target: int, unit: int, count: int) -> None:
        write, keep = load(sums, member, unit, count), load(sums, member, unit + size, count)
        new, show = load(sums, member, unit + 2 * size, count), load(sums, member, unit + 3 * size, count)
        memory = keep * load(cell, member, unit, count) + write * new
        if len(gates):
            store(cells, place, state_at + unit, count, memory)
            store(before, place, state_at + unit, count, load(hidden, member, unit, count))
        state = show * tanh(memory)
        store(cell, member, unit, count, memory)
        store(hidden, member, unit, count, state)
        if target >= 0:
            store(out, target, state_at + unit, count, state)

    for step in range(plan[0, 2]):
        while plan[live - 1, 2] <= step:
            live -= 1
        if step:
            multiply(strided(hidden), strided(weight), strided(zeros), strided(sums), np.int64(0), live)
        for member in range(live):
            place = _place(plan, member, step, direction)
            source = index[place]
            upcoming = index[_place(plan, member, min(step + 1, plan[member, 2] - 1), direction)]
            for column in range(0, whole_gates, LANES32):
                prefetch(inputs, upcoming, gate_at + column)
                open_gates(member, source, place, column, LANES32)
            if whole_gates < 4 * size:
                open_gates(member, source, place, whole_gates, 4 * size - whole_gates)
        for member in range(live):
            place = _place(plan, member, step, direction)
            target = _target(plan, member, step, place, final)
            for unit in range(0, whole_units, LANES32):
                advance(member, place, target, unit, LANES32)
            if whole_units < size:
                advance(member, place, target, whole_units, size - whole_units)


@inner
def _backward_group(
    plan: Any, direction: int, above: Any, weight: Any, final: bool, saved: Any, below: Any
) -> None:
    gates, cells = saved
    size, live, zero, one = weight.shape[1], 0, splat(np.float32(0)), splat(np.float32(1))
    d_hidden, d_cell, zeros = _scratch(len(plan), size), _scratch(len(plan), size), _scratch(len(plan), size)
    d_sums = _scratch(len(plan), 4 * size)
    gate_at, state_at = direction * 4 * size, direction * size
    whole_units = _whole(size)

    def retreat(member: int, place: int, earlier: int, target: int, unit: int, count: int) -> None:
        i, f, g, o = unit, unit + size, unit + 2 * size, unit + 3 * size
        write, keep = load(gates, place, gate_at + i, count), load(gates, place, gate_at + f, count)
        new, show = load(gates, place, gate_at + g, count), load(gates, place, gate_at + o, count)
        shown = tanh(load(cells, place, state_at + unit, count))
        old_memory = load(cells, earlier, state_at + unit, count) if earlier != place else zero
        d_state = load(d_hidden, member, unit, count)
        if target >= 0:
            d_state = d_state + load(above, target, state_at + unit, count)
        d_memory = load(d_cell, member, unit, count) + d_state * show * (one - shown * shown)
        store(d_cell, member, unit, count, d_memory * keep)
        store(d_sums, member, i, count, d_memory * new * write * (one - write))
        store(d_sums, member, f, count, d_memory * old_memory * keep * (one - keep))
        store(d_sums, member, g, count, d_memory * write * (one - new * new))
        store(d_sums, member, o, count, d_state * shown * show * (one - show))

    for step in range(plan[0, 2] - 1, -1, -1):
        while live < len(plan) and plan[live, 2] > step:
            live += 1
        for member in range(live):
            place = _place(plan, member, step, direction)
            earlier = _place(plan, member, max(step - 1, 0), direction)
            target = _target(plan, member, step, place, final)
            for unit in range(0, whole_units, LANES32):
                for gate in range(4):
                    prefetch(gates, earlier, gate_at + 4 * unit + gate * LANES32)
                retreat(member, place, earlier, target, unit, LANES32)
            if whole_units < size:
                retreat(member, place, earlier, target, whole_units, size - whole_units)
        for member in range(live):
            _put_row(below, _place(plan, member, step, direction), gate_at, d_sums, member)
        if step:
            multiply(strided(d_sums), strided(weight), strided(zeros), strided(d_hidden), np.int64(0), live)


@inner
def _group_size(sequences: int, threads: int) -> int:
    return max(1, min(GROUP, -(-2 * sequences // threads)))


@inner
def _forward_share(
    task: int, threads: int, plan: Any, inputs: Any, index: Any, weight: Any, final: bool, results: Any
) -> None:
    group = _group_size(len(plan), threads)
    groups = -(-len(plan) // group)
    for job in range(task, 2 * groups, threads):
        first, direction = job % groups * group, job // groups
        _forward_group(
            plan[first : first + group], direction, inputs, index, weight[direction], final, results
        )


@inner
def _backward_share(
    task: int, threads: int, plan: Any, above: Any, weight: Any, final: bool, saved: Any, below: Any
) -> None:
    group = _group_size(len(plan), threads)
    groups = -(-len(plan) // group)
    for job in range(task, 2 * groups, threads):
        first, direction = job % groups * group, job // groups
        _backward_group(plan[first : first + group], direction, above, weight[direction], final, saved, below)


@jit(parallel=True)
def _forward(
    threads: int,
    plan: Any,
    inputs: Any,
    index: Any,
    weight: Any,
    final: bool,
    out: Any,
    gates: Any,
    cells: Any,
    before: Any,
) -> None:
    if threads == 1:
        _forward_share(np.int64(0), threads, plan, inputs, index, weight, final, (out, gates, cells, before))
    else:
        for task in prange(threads):
            _forward_share(
                np.int64(task), threads, plan, inputs, index, weight, final, (out, gates, cells, before)
            )


@jit(parallel=True)
def _backward(
    threads: int, plan: Any, above: Any, weight: Any, final: bool, gates: Any, cells: Any, below: Any
) -> None:
    if threads == 1:
        _backward_share(np.int64(0), threads, plan, above, weight, final, (gates, cells), below)
    else:
        for task in prange(threads):
            _backward_share(np.int64(task), threads, plan, above, weight, final, (gates, cells), below)


@jit()
def _add_rows(totals: Any, index: Any, rows: Any) -> None:
    for row in range(len(rows)):
        for column in range(0, rows.shape[1], LANES32):
            count = rows.shape[1] - column
            total = load(totals, index[row], column, count) + load(rows, row, column, count)
            store(totals, index[row], column, count, total)


@jit()
def _plan(lengths: Any, order: Any) -> Any:
    """Return a row (number, first element, length) for each sequence, in the given order."""
    starts, plan = np.empty(len(lengths), np.int64), np.empty((len(lengths), 3), np.int64)
    start = 0
    for sequence in range(len(lengths)):
        starts[sequence] = start
        start += lengths[sequence]
    for row, sequence in enumerate(order):
        plan[row, 0], plan[row, 1], plan[row, 2] = sequence, starts[sequence], lengths[sequence]
    return plan


def recur(
    inputs: np.ndarray, weight: np.ndarray, lengths: Tensor, index: Tensor | None, final: bool, record: bool
) -> tuple[np.ndarray, ...]:
    """Return the states, the plan and, with `record`, what the backward pass needs."""
    sizes, size = lengths.numpy(), weight.shape[1]
    rows = np.arange(len(inputs)) if index is None else index.numpy()
    plan = _plan(sizes, (-sizes).argsort())
    out = empty(len(sizes) if final else len(rows), 2 * size)
    if final:
        out[:] = 0  # An empty sequence keeps the first state.
    saved = [empty(len(rows), factor * size) if record else NOTHING for factor in (8, 2, 2)]
    launch(_forward, len(rows) * weight.size, plan, inputs, rows, weight, final, out, *saved)
    return out, plan, *saved


class Recurrence(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, inputs: Tensor, weight: Tensor, lengths: Tensor, index: Tensor | None, final: bool
    ) -> Tensor:
        out, *kept = map(torch.from_numpy, recur(array(inputs), array(weight), lengths, index, final, True))
        ctx.save_for_backward(weight, *kept)
        ctx.index, ctx.final, ctx.shape = index, final, inputs.shape
        return out

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        weight, plan, gates, cells, before = map(array, ctx.saved_tensors)
        below, size = empty(*gates.shape), weight.shape[1]
        transposed = empty(2, 4 * size, size)
        transposed[:] = weight.transpose(0, 2, 1)
        work = len(gates) * weight.size
        launch(_backward, work, plan, array(gradient), transposed, ctx.final, gates, cells, below)
        weight_gradient = None
        if ctx.needs_input_grad[1]:
            weight_gradient = torch.empty(weight.shape, dtype=torch.float32)
            for direction, out in enumerate(weight_gradient.numpy()):
                states = before[:, direction * size : (direction + 1) * size]
                matmul(states.T, below[:, direction * 4 * size : (direction + 1) * 4 * size], out)
        if ctx.index is not None:
            _add_rows(totals := np.zeros(ctx.shape, np.float32), ctx.index.numpy(), below)
            below = totals
        return torch.from_numpy(below), weight_gradient, None, None, None
