"""Which newly learned topic is which old one: the one that tags much the same reviews."""

from collections import Counter
from collections.abc import Sequence
from itertools import product

from rejoinder.topics import Tagger, Topic, Wording

_SAME = 0.5  # Dice's coefficient.


def successors(
    old: Sequence[Topic], new: Sequence[Wording], texts: Sequence[str]
) -> dict[int, Wording]:
    """By the old topic's id. Each new wording succeeds at most one."""
    before = Tagger(old)
    after = Tagger(Topic("", wording, position) for position, wording in enumerate(new))
    then, now, both = Counter[int](), Counter[int](), Counter[tuple[int, int]]()
    for text in texts if old else ():
        ids, positions = before.tag(text), after.tag(text)
        then.update(ids)
        now.update(positions)
        both.update(product(ids, positions))
    overlaps = {pair: 2 * count / (then[pair[0]] + now[pair[1]]) for pair, count in both.items()}
    matched: dict[int, int] = {}
    for id_, position in sorted(overlaps, key=lambda pair: (-overlaps[pair], pair)):
        is_free = id_ not in matched and position not in matched.values()
        if is_free and overlaps[id_, position] >= _SAME:
            matched[id_] = position
    return {id_: new[position] for id_, position in matched.items()}
