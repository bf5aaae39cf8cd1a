"""`nn.GRU`'s arithmetic with its gradient written out, for training on a CPU.

There torch records some twenty operations a step, works through padding, and adds up the weights'
gradient a step at a time. Here only what depends on the step before is done in the loop.
"""

from collections.abc import Sequence
from typing import Any, cast

import torch
from torch import Tensor, nn


def run_packed(grus: Sequence[nn.GRU], inputs: Tensor, first: Tensor, sizes: list[int]) -> Tensor:
    """[gru, packed, hidden], for `inputs` [gru, packed, input] and `first` [gru, row, hidden].

    `packed` runs through the steps in order. Step t has the first `sizes[t]` rows, and never more
    than the step before.
    """
    weight_in, weight, bias_in, bias = (
        torch.stack(same) for same in zip(*(gru.parameters() for gru in grus), strict=True)
    )
    gates = torch.baddbmm(bias_in.unsqueeze(1), inputs, weight_in.mT)
    return cast(Tensor, _Recurrence.apply(gates, first, weight, bias.unsqueeze(1), sizes))


class _Recurrence(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, gates: Tensor, hidden: Tensor, weight: Tensor, bias: Tensor, sizes: list[int]
    ) -> Tensor:
        parts = [2 * hidden.shape[-1], hidden.shape[-1]]  # The two switches, and the new value.
        transposed = weight.mT.contiguous()
        to_switches, to_new = (
            g.split_with_sizes(sizes, 1) for g in gates.split_with_sizes(parts, -1)
        )
        steps = []
        for size, to_switch, given in zip(sizes, to_switches, to_new, strict=True):
            before = hidden[:, :size]
            switch, recalled = torch.baddbmm(bias, before, transposed).split_with_sizes(parts, -1)
            reset, keep = (switch + to_switch).sigmoid_().chunk(2, -1)
            new = given.addcmul(reset, recalled).tanh_()
            hidden = new.lerp(before, keep)
            steps.append((hidden, before, reset, keep, recalled, new))
        states, *saved = (torch.cat(of_steps, 1) for of_steps in zip(*steps, strict=True))
        ctx.save_for_backward(weight, *saved)
        ctx.sizes = sizes
        return states

    @staticmethod
    def backward(ctx: Any, *outer: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor, None]:
        weight, before, reset, keep, recalled, new = ctx.saved_tensors
        # A state's slopes are known for all steps at once: by its new value, and by each gate.
        by_new = (1 - keep) * (1 - new * new)
        by_recalled = by_new * reset
        by_reset = by_recalled * recalled * (1 - reset)
        by_keep = (before - new) * keep * (1 - keep)
        to_gates = torch.stack([by_reset, by_keep, by_recalled], 2)  # [gru, packed, 3, hidden]
        to_states = outer[0].clone(memory_format=torch.contiguous_format)
        steps = zip(*(t.split(ctx.sizes, 1) for t in (to_states, to_gates, keep)), strict=True)
        carried = to_states[:, :0].clone()
        for to_state, to_gate, kept in reversed(list(steps)):
            to_state[:, : carried.shape[1]].add_(carried)
            to_gate.mul_(to_state.unsqueeze(2))
            carried = (to_state * kept).baddbmm_(to_gate.flatten(2), weight)
        flat = to_gates.flatten(2)
        to_weight, to_bias = flat.mT @ before, flat.sum(1, keepdim=True)
        torch.mul(to_states, by_new, out=to_gates[:, :, 2])  # The input's third gate isn't reset.
        return flat, carried, to_weight, to_bias, None
