"""A FastAPI app around ONNX Runtime, with no validation, keys or metrics."""

import sys

import numpy as np
import onnxruntime
import orjson
import uvicorn
from fastapi import FastAPI, Request, Response

path, port = sys.argv[1:]
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession(path, options)
app = FastAPI()


@app.post("/predict")
async def predict(request: Request):
    rows = np.array(orjson.loads(await request.body())["data"], np.float32)
    labels, shares = session.run(None, {"X": rows})
    answer = {"predictions": labels, "probabilities": shares}
    body = orjson.dumps(answer, option=orjson.OPT_SERIALIZE_NUMPY)
    return Response(body, media_type="application/json")


uvicorn.run(app, host="127.0.0.1", port=int(port), access_log=False, log_level="error")
