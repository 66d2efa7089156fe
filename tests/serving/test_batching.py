import asyncio

import numpy as np

from app.serving.batching import Batcher
from app.serving.scoring import load_model


def test_requests_that_come_together_get_their_own_outputs(app):
    model = load_model(app.store, app.train(spec={"type": "linear"}).artifact)
    requests = [
        model.reader.from_records(
            [{"age": 20 + n + i, "plan": "pro"} for i in range(n)]
        )
        for n in range(1, 9)
    ]

    async def together():
        batcher = Batcher()
        futures = [batcher.predict(model, rows) for rows in requests]
        futures.pop(3).cancel()
        return await asyncio.gather(*futures)

    answers = asyncio.run(together())
    del requests[3]
    for rows, outputs in zip(requests, answers, strict=True):
        np.testing.assert_array_equal(outputs, model.predict(rows.values))
