"""The kinds of case. Each sends a few requests, drawn from its own random numbers."""

import json
import struct
import zlib
from collections.abc import Callable
from functools import partial
from random import Random

import httpx

from benchmarks.fuzz.files import COMPRESSIONS, FORMATS, random_file, random_options
from benchmarks.fuzz.jobs import random_analysis, random_job
from benchmarks.fuzz.mutations import json_bytes, mutated_bytes, mutated_json
from benchmarks.fuzz.session import MODELS, Session
from benchmarks.fuzz.tables import FEATURES, jsonable, random_table, rows_of

_JSON, _FILE = "application/json", "application/octet-stream"
_FORM = "multipart/form-data; boundary=fuzz"
_ANSWERS = [
    _JSON,
    "text/csv",
    "application/vnd.apache.parquet",
    "application/vnd.apache.arrow.stream",
]
_CODINGS = {
    "gzip": COMPRESSIONS["gz"],
    "deflate": zlib.compress,
    "zstd": COMPRESSIONS["zst"],
}
_DATATYPES = {"FP64": "d", "FP32": "f", "FP16": "e", "INT64": "q", "UINT8": "B"}


def _file(form: str, session: Session, rng: Random) -> None:
    name, content = random_file(rng, form)
    options = random_options(rng, session.dataset_id)
    body = _form(name, content, options)
    _use_dataset(session, rng, session.post("upload", "/v1/datasets", body, _FORM))
    route = rng.choice([*["predict"] * 4, "invocations", "explain", "outcomes"])
    path, accept = _model_path(rng, route), {"accept": rng.choice(_ANSWERS)}
    if rng.random() < 0.5 or len(options) > 2000:
        session.post(route, path, body, _FORM, accept)
    else:
        session.post(route, path, content, _FILE, accept, {"options": options})


def _use_dataset(session: Session, rng: Random, uploaded: httpx.Response) -> None:
    if not uploaded.is_success:
        return
    dataset = uploaded.json()
    path = f"/v1/datasets/{dataset['id']}"
    session.send("rows", "GET", f"{path}/rows?offset={rng.choice([0, 0, 5])}")
    form = rng.choice(["csv", "parquet"])
    session.send("download", "GET", f"{path}/download?format={form}")
    if rng.random() < 0.2:
        body = f'{{"options": {random_options(rng, dataset["id"])}}}'.encode()
        again = session.post("reread", f"{path}/reread", body, _JSON)
        if again.is_success:
            session.send("delete", "DELETE", f"/v1/datasets/{again.json()['id']}")
    if rng.random() < 0.3:
        job = random_job(rng, dataset["id"], rng.choice(list(MODELS)))
        _submit(session, "/v1/jobs", json.dumps(job).encode())
    session.send("delete", "DELETE", path)


def _rows(session: Session, rng: Random) -> None:
    table = jsonable(random_table(rng))
    data = rows_of(table)
    records = [dict(zip(table, row, strict=True)) for row in data]
    split, by_place = {"columns": list(table), "data": data}, [r[:6] for r in data]
    route, document = rng.choice(
        [
            ("predict", {"rows": records}),
            ("predict", split),
            ("predict?interval=0.9", {"rows": records}),
            ("explain", {"rows": records[:2]}),
            ("invocations", {"dataframe_split": split}),
            ("invocations", {"dataframe_split": {"data": by_place}}),
            ("invocations", {"dataframe_records": records}),
            ("invocations", {"inputs": table}),
            ("invocations", {"instances": by_place}),
        ]
    )
    path, accept = _model_path(rng, route), {"accept": rng.choice(_ANSWERS)}
    session.post(route.split("?")[0], path, json_bytes(rng, document), _JSON, accept)


def _tensors(session: Session, rng: Random) -> None:
    table, inputs, binary = jsonable(random_table(rng)), [], b""
    if rng.random() < 0.2:
        table = {"matrix": [cell for row in rows_of(table) for cell in row[:6]]}
    binary_share = rng.choice([0, 0.2, 1])
    for name, cells in table.items():
        width = len(FEATURES)
        shape = [len(cells) // width, width] if name == "matrix" else [len(cells)]
        tensor = {"name": name, "shape": shape, "datatype": "BYTES"}
        if rng.random() >= binary_share:
            inputs.append(tensor | {"data": cells})
            continue
        texts = [str(cell).encode() for cell in cells]
        content = b"".join(struct.pack("<I", len(text)) + text for text in texts)
        if rng.random() < 0.15:
            tensor["datatype"], code = rng.choice([*_DATATYPES.items(), ("BOOL", "?")])
            content = rng.randbytes(len(cells) * struct.calcsize(code))
        inputs.append(tensor | {"parameters": {"binary_data_size": len(content)}})
        binary += content
    request = {"inputs": inputs, "parameters": {"binary_data_output": bool(binary)}}
    request |= rng.choice([{}, {"id": "1", "outputs": [{"name": "predict_proba"}]}])
    head = json_bytes(rng, request)
    binary = mutated_bytes(rng, binary) if rng.random() < 0.1 else binary
    length = {"inference-header-content-length": str(len(head))}
    path = f"/v2/models/{rng.choice(list(MODELS))}/versions/1/infer"
    session.post("infer", path, head + binary, _JSON, length)


def _envelope(session: Session, rng: Random) -> None:
    """Damage to what lies around a file: its form, content type or content coding."""
    content = FORMATS["csv"](rng, random_table(rng))[: rng.choice([200, 20_000])]
    body, kind, headers = _form("table.csv", content, '{"header": true}'), _FORM, {}
    if rng.random() < 0.5:
        body = mutated_bytes(rng, body)
    if rng.random() < 0.2:
        kind = _header(mutated_bytes(rng, kind.encode()))
    if rng.random() < 0.5:
        coding = rng.choice(list(_CODINGS))
        cut = rng.choice([0, 0, rng.randrange(len(body) + 1)])
        body = b"".join(map(_CODINGS[coding], filter(None, [body[:cut], body[cut:]])))
        body = mutated_bytes(rng, body) if rng.random() < 0.5 else body
        odd = _header(json.dumps(mutated_json(rng, coding)).strip('"').encode())
        headers["content-encoding"] = rng.choice([coding] * 6 + ["gzip, zstd", odd])
    uploaded = session.post("upload", "/v1/datasets", body, kind, headers)
    _use_dataset(session, rng, uploaded)
    session.post("predict", _model_path(rng, "predict"), body, kind, headers)


def _job(session: Session, rng: Random) -> None:
    job = random_job(rng, session.dataset_id, rng.choice(list(MODELS)))
    _submit(session, "/v1/jobs", json_bytes(rng, job))


def _job_of_a_model(session: Session, rng: Random) -> None:
    route, job = "analyses", random_analysis(rng, session.dataset_id)
    if rng.random() < 0.3:
        route = "batch-predictions"
        job = {"dataset_id": session.dataset_id, "keep": ["age"], "name": "scored"}
    _submit(session, _model_path(rng, route), json_bytes(rng, job))


def _submit(session: Session, path: str, body: bytes) -> None:
    accepted = session.post("submit", path, body, _JSON)
    if accepted.is_success:
        session.send("cancel", "POST", f"/v1/jobs/{accepted.json()['id']}/cancel")


def _model_path(rng: Random, route: str) -> str:
    return f"/v1/models/{rng.choice(list(MODELS))}@1/{route}"


def _form(filename: str, content: bytes, options: str) -> bytes:
    start = "--fuzz\r\nContent-Disposition: form-data; name="
    head = f'{start}"options"\r\n\r\n{options}\r\n{start}"file"; filename="{filename}"'
    return f"{head}\r\n\r\n".encode() + content + b"\r\n--fuzz--\r\n"


def _header(value: bytes) -> bytes:
    """As much of it as a client can send."""
    return bytes(byte for byte in value[:500] if byte >= 32 and byte != 127).strip()


KINDS: dict[str, Callable[[Session, Random], None]] = {
    **{form: partial(_file, form) for form in FORMATS},
    "rows": _rows,
    "tensors": _tensors,
    "envelope": _envelope,
    "job": _job,
    "analysis": _job_of_a_model,
}
# Cases take their kinds in turn. Those that run the most of our own code come oftener.
ROTATION = [*KINDS, *["csv"] * 4, *["job"] * 3, *["rows", "json"] * 2]
