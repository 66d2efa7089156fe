"""Scores one table or file, of any size, with one version of a model."""

import io
import json
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import IO, TYPE_CHECKING, Literal

from covey import datasets, jobs, pieces, schemas
from covey.errors import CoveyError, warn
from covey.files import File
from covey.pieces import Body
from covey.progress import progress
from covey.routes import Routes

if TYPE_CHECKING:
    import pyarrow as pa

type Format = Literal["csv", "parquet", "arrow"]
type Keep = list[str] | bool

_MEDIA_TYPES = {"csv": "text/csv", "arrow": "application/vnd.apache.arrow.stream"}
_PARQUET_BATCH_ROWS = 2**17


@dataclass
class Scoring:
    """The requests of one call. The version that answers the first answers them all."""

    api: Routes
    model: schemas.Model
    ref: str
    interval: float | None = None
    options: schemas.ReadOptions | None = None
    format: Literal["csv", "arrow"] = "arrow"
    # The id and the number of the version that has answered.
    answered_by: tuple[str, int] | None = None
    _has_looked_for_shadow: bool = False
    _warnings: list[schemas.Notice] = field(default_factory=list)

    def table(self, table: pa.Table) -> Iterator[bytes]:
        """Each piece's answer, as a table in `format`."""
        rows = pieces.most_rows(self.model)
        is_long = self.api.transport.shows_progress and len(table) > 1_000
        with progress(is_long, "Predicting", len(table)) as report:
            for answer, done in pieces.send_table(table, rows, self._predict):
                report(done, "")
                yield answer
        warn(self._warnings)

    def file(self, file: File, keep: Keep) -> Iterator[tuple[IO[bytes], Format]]:
        """The answers. Each must be read before the next is asked for.

        A file that is too large for a request, or has columns to keep, goes through a
        batch job. For a key that may not start one, Parquet is cut into pieces.
        """
        if not keep and (answers := self._in_requests(file)):
            for answer in answers:
                yield io.BytesIO(answer), self.format
            warn(self._warnings)
            return
        with tempfile.TemporaryFile() as scored:
            format = self._in_batch(file, keep, scored)
            scored.seek(0)
            yield scored, format

    def _in_requests(self, file: File) -> Iterable[bytes] | None:
        """None if a batch job can do it better."""
        try:
            return [self._predict(datasets.form(file, self.options))]
        except CoveyError as refusal:
            if refusal.status != 413:
                raise
            if self.api.get_current_key()["role"] in ("write", "admin"):
                return None
            file.content.seek(0)
            if file.content.read(4) == b"PAR1":
                return self._in_pieces(file)
            refusal.detail += (
                " A batch needs a `write` key. With this one, save the file as Parquet."
            )
            raise

    def _predict(self, body: Body) -> bytes:
        if self.answered_by and not self._has_looked_for_shadow:
            # A shadow sees only what is sent to the alias. Otherwise the rest goes to
            # the version itself, so that a trial's share cannot split the table.
            self._has_looked_for_shadow = True
            trials = self.api.get_model(self.answered_by[0])["trials"]
            alias = self.ref.partition("@")[2] or "production"
            if not any(trial["shadow"] and trial["alias"] == alias for trial in trials):
                self.ref = self.answered_by[0]
        answer, accept = io.BytesIO(), _MEDIA_TYPES[self.format]
        headers = self.api.predict_into(
            self.ref, body, answer, accept, interval=self.interval
        )
        version = headers["covey-model-id"], int(headers["covey-model-version"])
        if self.answered_by not in (None, version):  # The alias has moved.
            self.ref = self.answered_by[0]
            return self._predict(body)
        self.answered_by = version
        self._warnings += json.loads(headers.get("covey-warnings", "[]"))
        return answer.getvalue()

    def _in_batch(self, file: File, keep: Keep, into: IO[bytes]) -> Format:
        format: Literal["csv", "parquet"] = "csv" if self.format == "csv" else "parquet"
        api, model = self.api, self.api.get_model(self.ref)
        dataset = datasets.upload_like(api, file, self.options, model["dataset_id"])
        request: schemas.BatchPredictionRequest = {
            "dataset_id": dataset.id,
            "keep": None if keep is True else keep or [],
            "interval": self.interval,
        }
        with ExitStack() as stack:
            stack.callback(datasets.discard, api, dataset.id)
            warn(dataset.warnings)
            job = api.create_batch_prediction(model["id"], request)
            scored_id = jobs.result_of(api, job)["dataset_id"]
            stack.callback(datasets.discard, api, scored_id)
            api.download_dataset(scored_id, into, format=format)
        self.answered_by = model["id"], model["version"]
        return format

    def _in_pieces(self, file: File) -> Iterator[bytes]:
        """Only for Parquet. A piece of a text file may be read unlike the whole."""
        import pyarrow as pa
        from pyarrow import parquet

        rows, first = pieces.most_rows(self.model), 0
        shown = self.api.transport.shows_progress
        try:
            source = parquet.ParquetFile(file.content)
            with progress(shown, "Predicting", source.metadata.num_rows) as report:
                for batch in source.iter_batches(_PARQUET_BATCH_ROWS):
                    table = pa.table(batch).replace_schema_metadata()
                    sent = pieces.send_table(table, rows, self._predict, first)
                    yield from (answer for answer, _ in sent)
                    first += len(table)
                    report(first, "")
        except pa.ArrowInvalid as error:
            detail = f"{file.name} is damaged: {error}"
            raise CoveyError(detail, "unreadable_file") from error
