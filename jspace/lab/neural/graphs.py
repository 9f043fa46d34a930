"""Replaying a whole optimiser step as one CUDA graph, since kernel launches dominate it."""

from collections import Counter
from collections.abc import Callable

import torch
from torch import Tensor

# Eager steps before a capture, which let the libraries and the optimiser allocate their state.
_WARM_UP = 3


class Graphed:
    """Calls `step` on batches in host memory, with one graph for each shape of batch.

    The warm-up steps are real ones and a capture runs nothing, so each batch is trained on once.
    `step` is always the same. It is not kept, as that would tie its owner's memory in a cycle.
    It must read all that changes between calls, such as the learning rate, from tensors.
    """

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self.seen: Counter[torch.Size] = Counter()
        self.graphs: dict[torch.Size, tuple[torch.cuda.CUDAGraph, Tensor, Tensor]] = {}
        self.stream = torch.cuda.Stream(device)  # type: ignore[no-untyped-call, unused-ignore]
        # A graph keeps nothing between replays but its loss, so all can share their memory.
        self.pool = torch.cuda.graph_pool_handle()

    def __call__(self, step: Callable[[Tensor], Tensor], batch: Tensor) -> Tensor:
        self.seen[batch.shape] += 1
        if self.seen[batch.shape] <= _WARM_UP:
            torch.cuda.synchronize(self.device)
            with torch.cuda.stream(self.stream):
                loss = step(batch.to(self.device))
            torch.cuda.synchronize(self.device)
            return loss
        if batch.shape not in self.graphs:
            graph, inputs = torch.cuda.CUDAGraph(), batch.to(self.device)
            with torch.cuda.graph(graph, self.pool, self.stream):
                self.graphs[batch.shape] = graph, inputs, step(inputs)
        graph, inputs, loss = self.graphs[batch.shape]
        inputs.copy_(batch, non_blocking=True)
        graph.replay()
        return loss.clone()
