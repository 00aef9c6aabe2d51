"""The daily, weekly and yearly cycles of a date column, which follow the local clock."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timezone, tzinfo
from zoneinfo import ZoneInfo, available_timezones

import numpy as np

from ...kernels.compile import Floats
from ..arrays import Finite

DAY = 86400.0
WEEK, YEAR = 7 * DAY, 365.2425 * DAY
MONDAY = 4 * DAY  # The first of 1970.
#: Pairs of a time and how far the local clock is ahead of UTC from then on. The first also holds before.
Clock = tuple[tuple[Finite, Finite], ...]


def local(seconds: Floats, clock: Clock) -> Floats:
    """What the local clock shows (n,) at seconds since 1970 in UTC (n,)."""
    if not clock:
        return seconds
    starts, offsets = np.array(clock).T
    return seconds + offsets[np.searchsorted(starts[1:], seconds, side="right")]


def shown_periods(times: Floats) -> list[float]:
    """The cycles that sorted, distinct local times (n,) go through more than once, in fine enough steps."""
    steps = np.diff(times)
    return [it for it in (DAY, WEEK, YEAR) if steps.sum() >= 1.5 * it and steps.min() <= 0.55 * it]


def clock_of(zone: tzinfo | None) -> Clock:
    """A zone's changes from 1970 to 2070. As a table they can be exported, and no update alters a model."""
    if zone is None:
        return ()

    def offset(second: int) -> float:
        ahead = datetime.fromtimestamp(second, zone).utcoffset()
        return ahead.total_seconds() if ahead else 0.0

    week = int(WEEK)
    changes = [(0.0, offset(0))]
    for start in range(0, int(100 * YEAR), week):
        if (later := offset(start + week)) != changes[-1][1]:
            change = start + bisect_left(range(start, start + week), True, key=lambda s: offset(s) == later)
            changes.append((float(change), later))
    return () if changes == [(0, 0)] else tuple(changes)


def zone_of(moments: Sequence[datetime]) -> tzinfo | None:
    """The zone of dates that state only their offsets: one whose summer time fits, or the usual offset."""
    aware = sorted((it for it in moments if it.tzinfo), key=lambda it: (it, it.utcoffset()))
    offsets = Counter(filter(lambda ahead: ahead is not None, (it.utcoffset() for it in aware)))
    if len(offsets) > 1:
        sample = aware[:: len(aware) // 1000 + 1]
        for zone in map(ZoneInfo, sorted(available_timezones())):
            if all(it.astimezone(zone).utcoffset() == it.utcoffset() for it in sample):
                return zone
    return timezone(offsets.most_common(1)[0][0]) if offsets else None  # type: ignore[arg-type]
