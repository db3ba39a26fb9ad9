"""Counts and latency of the last ten minutes of queries, in memory. A window holds numbers and nothing else."""

import math
import threading
import time
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import TypedDict

BUCKET_S = 5
BUCKETS = 120
WINDOW_S = BUCKET_S * BUCKETS
# Inclusive upper bounds. A last bin holds everything slower.
LATENCY_BOUNDS_MS = (1, 2, 5, 10, 20, 50, 100, 250, 500, 1000, 5000, 30000)


class Totals(TypedDict):
    """A share or a percentile of no queries is None."""

    requests: int
    errors: int
    empty_results: int
    requests_per_second: float
    error_rate: float | None
    empty_result_rate: float | None
    p50_ms: float | None
    p95_ms: float | None
    latency_counts: list[int]


class Point(Totals):
    start_ms: int


class Snapshot(TypedDict):
    window_seconds: int
    bucket_seconds: int
    latency_bounds_ms: list[int]
    query_summary: Totals
    query_series: list[Point]


@dataclass(slots=True)
class _Bucket:
    number: int
    requests: int = 0
    errors: int = 0
    empty_results: int = 0
    longest_ms: float = 0
    latency_counts: list[int] = field(default_factory=lambda: [0] * (len(LATENCY_BOUNDS_MS) + 1))


class Window:
    """The latest 120 five-second buckets, aligned to the epoch. Safe to use from several threads."""

    def __init__(self) -> None:
        self._ring = [_Bucket(-1) for _ in range(BUCKETS)]
        self._lock = threading.Lock()

    def add(
        self,
        duration_ms: float | None,
        *,
        error: bool = False,
        empty: bool = False,
        at: float | None = None,
        times: int = 1,
    ) -> None:
        """Count a query that ended now, or at the Unix time `at`. One of unknown duration adds no latency."""
        number = _bucket_number(at)
        with self._lock:
            bucket = self._ring[number % BUCKETS]
            if bucket.number != number:
                # A late report must not evict a newer bucket, unless that is from before the clock was set back.
                if number < bucket.number <= _bucket_number(None):
                    return
                bucket = self._ring[number % BUCKETS] = _Bucket(number)
            bucket.requests += times
            bucket.errors += times if error else 0
            bucket.empty_results += times if empty else 0
            if duration_ms is not None and 0 <= duration_ms < math.inf:
                bucket.latency_counts[bisect_left(LATENCY_BOUNDS_MS, duration_ms)] += times
                bucket.longest_ms = max(bucket.longest_ms, duration_ms)

    def snapshot(self, at: float | None = None) -> Snapshot:
        """The ten minutes up to now or `at`, ready for JSON. Idle buckets are there too, and the last is still open."""
        last = _bucket_number(at)
        with self._lock:
            buckets = [
                bucket if (bucket := self._ring[number % BUCKETS]).number == number else _Bucket(number)
                for number in range(last - BUCKETS + 1, last + 1)
            ]
            return {
                "window_seconds": WINDOW_S,
                "bucket_seconds": BUCKET_S,
                "latency_bounds_ms": list(LATENCY_BOUNDS_MS),
                "query_summary": _totals(buckets),
                "query_series": [{"start_ms": one.number * BUCKET_S * 1000, **_totals([one])} for one in buckets],
            }


def window_start(at: float | None = None) -> int:
    """The Unix time at which the oldest bucket begins."""
    return (_bucket_number(at) - BUCKETS + 1) * BUCKET_S


def _bucket_number(at: float | None) -> int:
    return int((time.time() if at is None else at) // BUCKET_S)


def _totals(buckets: Sequence[_Bucket]) -> Totals:
    requests = sum(bucket.requests for bucket in buckets)
    errors = sum(bucket.errors for bucket in buckets)
    empty = sum(bucket.empty_results for bucket in buckets)
    counts = [sum(column) for column in zip(*(bucket.latency_counts for bucket in buckets), strict=True)]
    ranks = list(accumulate(counts))
    # The last bin has no bound of its own, so the slowest query stands in.
    bounds = (*LATENCY_BOUNDS_MS, max(bucket.longest_ms for bucket in buckets))

    def percentile(percent: int) -> float | None:
        return bounds[bisect_left(ranks, ranks[-1] * percent / 100)] if ranks[-1] else None

    return {
        "requests": requests,
        "errors": errors,
        "empty_results": empty,
        "requests_per_second": requests / (len(buckets) * BUCKET_S),
        "error_rate": errors / requests if requests else None,
        "empty_result_rate": empty / requests if requests else None,
        "p50_ms": percentile(50),
        "p95_ms": percentile(95),
        "latency_counts": counts,
    }
