"""Both directions of an LSTM's recurrence over sequences laid end to end, with no padding.

Sequences go through in groups of similar length, longest first, so that a step is one small matrix
product over the group's live rows. Gates are in torch's order: input, forget, candidate, output.

A group works along a tape, which has a row for each element in the order of the steps: the four gates, the
cell, and the state before the step. Without gradients, every step writes over the rows of the first.
"""

from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor

from nerlift.jit import inner, jit
from nerlift.nn.kernels.cpu.matmul import LINE, multiply, scratch, strided
from nerlift.nn.kernels.cpu.runtime import array, empty, launch
from nerlift.nn.kernels.cpu.simd import LANES32, load, prefetch, sigmoid, splat, store, tanh

GROUP = 36
# Gradients are summed in this many separate totals at most, so that the threads make no difference to them.
_MOST_TOTALS = 8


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
def _live(plan: Any, step: int) -> int:
    """Return how many of the sequences reach a step."""
    live = len(plan)
    while live and plan[live - 1, 2] <= step:
        live -= 1
    return live


@inner
def _zeros(rows: int, width: int) -> Any:
    block = scratch(rows, width)
    for row in range(rows):
        for column in range(block.shape[1]):
            block[row, column] = 0
    return block


@inner
def _whole(width: int) -> int:
    """Return the columns that fill whole registers. Those need no masks, which are slow under AVX2."""
    return width - width % LANES32


@inner
def _forward_group(
    plan: Any, direction: int, inputs: Any, index: Any, weight: Any, final: bool, out: Any, kept: Any
) -> None:
    size = weight.shape[0]
    tape = kept if len(kept) else scratch(len(plan), 6 * size)
    gate_at, state_at, cell_at, hidden_at = direction * 4 * size, direction * size, 4 * size, 5 * size
    zero, one, zeros = splat(np.float32(0)), splat(np.float32(1)), _zeros(len(plan), 4 * size)
    whole_units, whole_gates = _whole(size), _whole(4 * size)
    # tanh(x) is 2 sigmoid(2x) - 1, so one loop serves all four gates.
    slopes = scratch(1, 4 * size)
    for column in range(4 * size):
        slopes[0, column] = 1 + (2 * size <= column < 3 * size)

    def open_gates(row: int, source: int, step: int, column: int, count: int) -> None:
        slope, carried = load(slopes, 0, column, count), load(tape, row, column, count) if step else zero
        total = carried + load(inputs, source, gate_at + column, count)
        store(tape, row, column, count, slope * sigmoid(slope * total) - (slope - one))

    def advance(row: int, earlier: int, later: int, target: int, unit: int, count: int) -> None:
        write, keep = load(tape, row, unit, count), load(tape, row, unit + size, count)
        new, show = load(tape, row, unit + 2 * size, count), load(tape, row, unit + 3 * size, count)
        memory = keep * (load(tape, earlier, cell_at + unit, count) if earlier >= 0 else zero) + write * new
        state = show * tanh(memory)
        store(tape, row, cell_at + unit, count, memory)
        if later >= 0:
            store(tape, later, hidden_at + unit, count, state)
        if target >= 0:
            store(out, target, state_at + unit, count, state)

    before = here = 0
    for step in range(plan[0, 2]):
        live = _live(plan, step)
        after = here + live if len(kept) else here
        if step:
            hidden, rows = strided(tape[:, hidden_at:]), strided(tape)
            multiply(hidden[here:], strided(weight), strided(zeros), rows[here:], np.int64(0), live)
        for member in range(live):
            source = index[_place(plan, member, step, direction)]
            upcoming = index[_place(plan, member, min(step + 1, plan[member, 2] - 1), direction)]
            for column in range(0, whole_gates, LANES32):
                prefetch(inputs, upcoming, gate_at + column)
                prefetch(tape, after + member, column)
                open_gates(here + member, source, step, column, LANES32)
            if whole_gates < 4 * size:
                open_gates(here + member, source, step, whole_gates, 4 * size - whole_gates)
        for member in range(live):
            target = _target(plan, member, step, _place(plan, member, step, direction), final)
            earlier = before + member if step else -1
            later = after + member if step + 1 < plan[member, 2] else -1
            for unit in range(0, whole_units, LANES32):
                advance(here + member, earlier, later, target, unit, LANES32)
            if whole_units < size:
                advance(here + member, earlier, later, target, whole_units, size - whole_units)
        before, here = here, after


@inner
def _backward_group(
    plan: Any, direction: int, above: Any, index: Any, weight: Any, final: bool, tape: Any, totals: Any
) -> None:
    below, d_weight = totals
    size, zero, one = weight.shape[1], splat(np.float32(0)), splat(np.float32(1))
    d_hidden, d_cell, zeros = _zeros(len(plan), size), _zeros(len(plan), size), _zeros(len(plan), size)
    d_sums = scratch(len(tape), 4 * size)
    gate_at, state_at, cell_at, hidden_at = direction * 4 * size, direction * size, 4 * size, 5 * size
    whole_units, whole_gates = _whole(size), _whole(4 * size)

    def retreat(member: int, row: int, earlier: int, target: int, unit: int, count: int) -> None:
        i, f, g, o = unit, unit + size, unit + 2 * size, unit + 3 * size
        write, keep = load(tape, row, i, count), load(tape, row, f, count)
        new, show = load(tape, row, g, count), load(tape, row, o, count)
        shown = tanh(load(tape, row, cell_at + unit, count))
        old_memory = load(tape, earlier, cell_at + unit, count) if earlier >= 0 else zero
        d_state = load(d_hidden, member, unit, count)
        if target >= 0:
            d_state = d_state + load(above, target, state_at + unit, count)
        d_memory = load(d_cell, member, unit, count) + d_state * show * (one - shown * shown)
        store(d_cell, member, unit, count, d_memory * keep)
        store(d_sums, row, i, count, d_memory * new * write * (one - write))
        store(d_sums, row, f, count, d_memory * old_memory * keep * (one - keep))
        store(d_sums, row, g, count, d_memory * write * (one - new * new))
        store(d_sums, row, o, count, d_state * shown * show * (one - show))

    def hand_down(row: int, source: int, column: int, count: int) -> None:
        so_far = load(below, source, gate_at + column, count) if len(index) else zero
        store(below, source, gate_at + column, count, so_far + load(d_sums, row, column, count))

    here = len(tape)
    for step in range(plan[0, 2] - 1, -1, -1):
        live, live_before = _live(plan, step), _live(plan, step - 1)
        here -= live
        for member in range(live):
            place, row = _place(plan, member, step, direction), here + member
            earlier, target = row - live_before if step else -1, _target(plan, member, step, place, final)
            source = index[place] if len(index) else place
            for column in range(0, 4 * size, LINE):
                prefetch(tape, earlier, column)
                prefetch(below, source, gate_at + column)
            for unit in range(0, whole_units, LANES32):
                retreat(member, row, earlier, target, unit, LANES32)
            if whole_units < size:
                retreat(member, row, earlier, target, whole_units, size - whole_units)
            for column in range(0, whole_gates, LANES32):
                hand_down(row, source, column, LANES32)
            if whole_gates < 4 * size:
                hand_down(row, source, whole_gates, 4 * size - whole_gates)
        if step:
            sums = strided(d_sums)[here:]
            multiply(sums, strided(weight), strided(zeros), strided(d_hidden), np.int64(0), live)
    if len(d_weight):
        # No state comes before the first step.
        first, total = _live(plan, np.int64(0)), strided(d_weight)
        states, sums = strided(tape.T)[hidden_at:, first:], strided(d_sums)[first:, : 4 * size]
        multiply(states, sums, total, total, np.int64(0), size)


@inner
def _share(plan: Any, group: int, tapes: Any, job: int) -> Any:
    """Return a job's part of the plan, its direction and its tape."""
    part, direction = plan[job // 2 * group :][:group], job % 2
    return part, direction, tapes[direction][part[0, 3] : part[-1, 3] + part[-1, 2]]


@inner
def _forward_jobs(
    first: int, threads: int, plan: Any, group: int, given: Any, final: bool, out: Any, tapes: Any
) -> None:
    inputs, index, weight = given
    for job in range(first, 2 * -(-len(plan) // group), threads):
        part, direction, tape = _share(plan, group, tapes, job)
        _forward_group(part, direction, inputs, index, weight[direction], final, out, tape)


@inner
def _backward_jobs(
    first: int, threads: int, plan: Any, group: int, given: Any, final: bool, belows: Any, d_weights: Any
) -> None:
    above, index, weight, tapes = given
    for total in range(first, len(d_weights), threads):
        totals = belows[total // 2 % len(belows)], d_weights[total]
        for job in range(total, 2 * -(-len(plan) // group), len(d_weights)):
            part, direction, tape = _share(plan, group, tapes, job)
            _backward_group(part, direction, above, index, weight[direction], final, tape, totals)


@jit(parallel=True)
def _forward(
    threads: int,
    plan: Any,
    group: int,
    inputs: Any,
    index: Any,
    weight: Any,
    final: bool,
    out: Any,
    tapes: Any,
) -> None:
    if threads == 1:
        _forward_jobs(np.int64(0), threads, plan, group, (inputs, index, weight), final, out, tapes)
    else:
        for task in prange(threads):
            _forward_jobs(np.int64(task), threads, plan, group, (inputs, index, weight), final, out, tapes)


@jit(parallel=True)
def _backward(
    threads: int,
    plan: Any,
    group: int,
    above: Any,
    index: Any,
    weight: Any,
    tapes: Any,
    final: bool,
    belows: Any,
    d_weights: Any,
) -> None:
    if threads == 1:
        _backward_jobs(
            np.int64(0), threads, plan, group, (above, index, weight, tapes), final, belows, d_weights
        )
    else:
        for task in prange(threads):
            given = above, index, weight, tapes
            _backward_jobs(np.int64(task), threads, plan, group, given, final, belows, d_weights)


@jit()
def _plan(lengths: Any, order: Any) -> Any:
    """Return a row (number, first element, length, elements above it) for each sequence, in that order."""
    starts, plan = np.empty(len(lengths), np.int64), np.empty((len(lengths), 4), np.int64)
    start = above = 0
    for sequence in range(len(lengths)):
        starts[sequence] = start
        start += lengths[sequence]
    for row, sequence in enumerate(order):
        plan[row, 0], plan[row, 1], plan[row, 2] = sequence, starts[sequence], lengths[sequence]
        plan[row, 3] = above
        above += lengths[sequence]
    return plan


def _group_size(sequences: int) -> int:
    """Gradients are summed by group, so this may not depend on the threads. It leaves work for several."""
    return GROUP if sequences >= 4 * GROUP else GROUP // 2


def recur(
    inputs: np.ndarray, weight: np.ndarray, lengths: Tensor, index: Tensor | None, final: bool, record: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the states, the plan and, with `record`, each direction's tape."""
    sizes, size = lengths.numpy(), weight.shape[1]
    rows = np.arange(len(inputs)) if index is None else index.numpy()
    plan = _plan(sizes, (-sizes).argsort())
    out = empty(len(sizes) if final else len(rows), 2 * size)
    if final:
        out[:] = 0  # An empty sequence keeps the first state.
    tapes = empty(2, len(rows) * record, 6 * size + -6 * size % LINE)
    launch(
        _forward,
        len(rows) * weight.size,
        plan,
        _group_size(len(plan)),
        inputs,
        rows,
        weight,
        final,
        out,
        tapes,
    )
    return out, plan, tapes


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
        weight, plan, tapes = map(array, ctx.saved_tensors)
        size, group, learns = weight.shape[1], _group_size(len(plan)), ctx.needs_input_grad[1]
        pairs = max(1, min(-(-len(plan) // group), _MOST_TOTALS // 2))
        d_weights = np.zeros((pairs, 2, size * learns, 4 * size), np.float32)
        if ctx.index is None:
            index, belows = np.empty(0, np.int64), empty(1, *ctx.shape)
        else:
            index, belows = ctx.index.numpy(), np.zeros((pairs, *ctx.shape), np.float32)
        transposed = empty(2, 4 * size, size)
        transposed[:] = weight.transpose(0, 2, 1)
        totals = belows, d_weights.reshape(2 * pairs, size * learns, 4 * size)
        work = tapes.shape[1] * weight.size
        launch(_backward, work, plan, group, array(gradient), index, transposed, tapes, ctx.final, *totals)
        return _summed(belows), _summed(d_weights) if learns else None, None, None, None


def _summed(totals: np.ndarray) -> Tensor:
    for total in totals[1:]:
        totals[0] += total
    return torch.from_numpy(totals[0])
