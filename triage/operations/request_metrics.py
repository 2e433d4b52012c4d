"""The metrics of requests, summed over the workers of one `triage serve`."""

import threading
import time
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate
from math import inf

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from triage.lib.shared_table import SharedTable

_DURATION_BUCKETS = (0.025, 0.1, 0.25, 1, 2.5, 10, inf)
# An endpoint takes an entry for each bucket, and for each method and status that it has seen.
_SLOTS = 1 << 14
_KEY_BYTES = 96


class RequestMetrics(Collector):
    """Each worker writes to a table of its own, which its replacement continues."""

    def __init__(self) -> None:
        self._created = time.time()
        self._lock = threading.Lock()
        self.share_between(1)

    def share_between(self, workers: int) -> None:
        """Call this before forking, and `count_as` in each worker."""
        self._tables = [SharedTable(_SLOTS, _KEY_BYTES) for _ in range(workers)]
        self.count_as(0)

    def count_as(self, worker: int) -> None:
        self._own = self._tables[worker]

    def count(self, endpoint: str, method: str, status: int, seconds: float) -> None:
        bucket = bisect_left(_DURATION_BUCKETS, seconds)
        with self._lock:
            self._own[f"requests {endpoint} {method} {status}".encode()] += 1
            self._own[f"bucket {endpoint} {bucket}".encode()] += 1
            self._own[f"seconds {endpoint}".encode()] += seconds

    def collect(self) -> Iterator[Metric]:
        sums = defaultdict[tuple[str, ...], float](float)
        for table in self._tables:
            for key, number in table.items():
                sums[tuple(key.decode().split())] += number
        requests = CounterMetricFamily(
            "triage_http_requests",
            "Requests that this server has handled.",
            labels=("endpoint", "method", "status"),
        )
        durations = HistogramMetricFamily(
            "triage_http_request_duration_seconds",
            "The time until the response was ready to send.",
            labels=("endpoint",),
        )
        for (kind, *labels), number in sorted(sums.items()):
            if kind == "requests":
                requests.add_metric(labels, number, self._created)
            elif kind == "seconds":
                (endpoint,) = labels
                counts = (sums["bucket", endpoint, str(n)] for n in range(len(_DURATION_BUCKETS)))
                bounds = map(floatToGoString, _DURATION_BUCKETS)
                buckets = list(zip(bounds, accumulate(counts), strict=True))
                durations.add_metric(labels, buckets, number)
                name = f"{durations.name}_created"
                durations.add_sample(name, {"endpoint": endpoint}, self._created)
        yield from (requests, durations)
