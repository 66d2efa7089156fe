"""A delete that races a read gives a whole answer or a 404."""

import gzip
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from tests.support import steps

ROUNDS = 8
ANY_FILE = {"Content-Type": "application/octet-stream"}


def race(covey, url, reads, delay_s):
    """Each read's statuses, as it is repeated until the delete shows."""

    def repeat(read):
        statuses = []
        while not statuses or statuses[-1] < 300:
            statuses.append(read().status_code)
        return statuses

    with ThreadPoolExecutor(len(reads)) as pool:
        results = pool.map(repeat, reads)
        time.sleep(delay_s)
        covey.call("DELETE", url)
        return Counter(status for statuses in results for status in statuses)


def test_a_dataset_is_deleted_while_it_is_read(covey):
    draw, statuses = random.Random(0), Counter()
    for _ in range(ROUNDS):
        url = f"/v1/datasets/{steps.upload(covey, 5000)['id']}"
        paths = ("rows", "download", "download?format=parquet")
        reads = [partial(covey.get, f"{url}/{path}") for path in paths]
        reads.append(partial(covey.post, f"{url}/bootstrap", json={"column": "age"}))
        reads.append(partial(covey.post, f"{url}/reread", json={}))
        statuses += race(covey, url, reads, draw.uniform(0, 0.15))
    assert set(statuses) - {201} == {200, 404}


def test_a_model_is_deleted_while_it_is_read(covey):
    draw, statuses, dataset = random.Random(0), Counter(), steps.upload(covey)
    file = {"content": gzip.compress(steps.customers().encode()), "headers": ANY_FILE}
    for number in range(ROUNDS):
        url = f"/v1/models/{steps.train(covey, dataset)['id']}"
        reads = [
            partial(covey.post, f"{url}/predict", json={"rows": steps.ROWS}),
            partial(covey.post, f"{url}/predict", **file),
            partial(covey.post, f"{url}/explain", json={"rows": steps.ROWS}),
            partial(covey.get, f"{url}/report"),
            partial(covey.get, f"{url}/export"),
        ]
        statuses += race(covey, url, reads, draw.uniform(0, 0.02 * number))
    assert set(statuses) == {200, 404}
