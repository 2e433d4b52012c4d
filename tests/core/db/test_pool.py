import threading
import time
from concurrent.futures import ThreadPoolExecutor

from triage.core.db.pool import ConnectionPool


def test_threads_that_wait_for_a_connection_learn_that_the_server_is_down():
    def connect():
        attempts.release()
        is_given_up.wait(30)
        raise ConnectionError

    attempts, is_given_up = threading.Semaphore(0), threading.Event()
    pool = ConnectionPool(connect, pool_size=4, max_overflow=0, timeout=0.01)
    with ThreadPoolExecutor(10) as threads:
        calls = [threads.submit(pool.connect) for _ in range(10)]
        assert all(attempts.acquire(timeout=30) for _ in range(4))
        time.sleep(0.05)  # Past the pool's timeout.
        is_given_up.set()
        assert {type(call.exception(30)) for call in calls} == {ConnectionError}
