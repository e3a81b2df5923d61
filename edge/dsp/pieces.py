"""A stream of blocks as long pieces with no gap inside."""

from collections.abc import Iterable, Iterator

import numpy as np

from gearsift.edge.core.blocks import Block


def piece_length(channels: int) -> int:
    """The most samples of each channel that an inspection holds and examines at once."""
    return min(2**20, 2**21 // channels)


def pieces(blocks: Iterable[Block], rate: float, length: int) -> Iterator[Block]:
    """Each has `length` samples, unless a gap or the end cuts it short."""
    held: list[Block] = []
    count = 0
    for block in blocks:
        if held and block.after_gap:
            yield _joined(held)
            held, count = [], 0
        held.append(block)
        count += block.samples.shape[1]
        while count >= length:
            whole, count = _joined(held), count - length
            yield Block(whole.samples[:, :length], whole.start_s, whole.after_gap)
            held = (
                [Block(whole.samples[:, length:], whole.start_s + length / rate)] if count else []
            )
    if held:
        yield _joined(held)


def _joined(blocks: list[Block]) -> Block:
    samples = np.concatenate([block.samples for block in blocks], axis=1)
    return Block(samples, blocks[0].start_s, blocks[0].after_gap)
