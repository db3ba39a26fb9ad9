"""Keep polled answers ready, since a report over a long log takes longer than a request should wait."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from math import inf
from time import monotonic
from typing import Any

MAX_ANSWERS = 64
# An answer rests this long before it is made again, or longer if it is costly, so that an open page leaves the
# machine mostly idle.
REST_S = 1.0
_REST_PER_COST = 20
# For this long after its rest, an answer is still served. After that, the request waits for a new one.
GRACE_S = 2.0
_LONGEST_POLL_S = 120
_LEAD_S = 0.5


@dataclass
class _Answer:
    make: Callable[[], object]
    live: bool
    value: object = None
    made_at: float = -inf
    asked_at: float = -inf
    cost_s: float = 0
    rest_s: float = 0
    making: asyncio.Future[None] | None = None
    timer: asyncio.TimerHandle | None = None


class Answers:
    """The latest answer to each recent question. For one event loop."""

    def __init__(self) -> None:
        self._answers: OrderedDict[Hashable, _Answer] = OrderedDict()
        # The Reader's calls take turns anyway, and one thread keeps the allocator's memory in one place.
        self._worker = ThreadPoolExecutor(1, "lotel-reports")

    def close(self) -> None:
        self._worker.shutdown(wait=False, cancel_futures=True)

    async def get(self, question: Hashable, make: Callable[[], object], *, live: bool = False) -> tuple[Any, float]:
        """What `make` returns or raises, and how many seconds old that is. A `live` answer never rests longer."""
        answer = self._answers.setdefault(question, _Answer(make, live))
        self._answers.move_to_end(question)
        if len(self._answers) > MAX_ANSWERS:
            _cancel_timer(self._answers.popitem(last=False)[1])
        now = monotonic()
        period, answer.asked_at = now - answer.asked_at, now
        if now - answer.made_at > answer.rest_s + GRACE_S:
            # Shielded, since other requests may be waiting for the same answer.
            await asyncio.shield(self._renew(answer))
        _cancel_timer(answer)
        if period < _LONGEST_POLL_S and not answer.making:
            # Whoever asked twice will probably ask again after as long, so have it ready just before.
            due = max(now + period - answer.cost_s - _LEAD_S, answer.made_at + answer.rest_s)
            answer.timer = asyncio.get_running_loop().call_later(due - monotonic(), self._renew, answer)
        return answer.value, monotonic() - answer.made_at

    def _renew(self, answer: _Answer) -> asyncio.Future[None]:
        def done(making: asyncio.Future[None]) -> None:
            answer.making = None
            if making.cancelled() or making.exception():
                # The next request tries again, and hears the cause.
                answer.made_at = -inf

        if not answer.making:
            answer.making = asyncio.wrap_future(self._worker.submit(_make, answer))
            answer.making.add_done_callback(done)
        return answer.making


def _make(answer: _Answer) -> None:
    started = monotonic()
    answer.value = answer.make()
    cost_s = monotonic() - started
    # One slow run may only have been catching up with an import.
    answer.rest_s = REST_S if answer.live else max(REST_S, _REST_PER_COST * min(cost_s, answer.cost_s))
    answer.made_at, answer.cost_s = started, cost_s


def _cancel_timer(answer: _Answer) -> None:
    if answer.timer:
        answer.timer.cancel()
