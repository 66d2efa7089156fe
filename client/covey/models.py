"""One version of a model, and all that can be done with it."""

import os
import shutil
from collections.abc import Callable
from contextlib import ExitStack
from datetime import date
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Self, Unpack, cast

from covey import datasets, jobs, pieces, schemas
from covey.datasets import Dataset, Rows
from covey.errors import warn
from covey.files import FileLike, is_file, opened, replacing
from covey.progress import progress
from covey.resources import Resource
from covey.routes import Routes
from covey.scoring import Keep, Scoring

if TYPE_CHECKING:
    import pandas as pd

_EXPLAINED_ROWS, _OUTCOME_ROWS = 1_000, 250_000


class Model(Resource[schemas.Model], schemas.ModelAttributes):
    """If it was asked for by an alias, each prediction goes through that alias.

    It then follows promotions and takes part in trials. Everything else concerns the
    version that the attributes describe, until `refresh`.
    """

    def __init__(self, api: Routes, fields: schemas.Model, ref: str = "") -> None:
        super().__init__(api, fields)
        self._ref = ref if ref and not ref.endswith("@latest") else fields["id"]

    def __repr__(self) -> str:
        return f"<Model {self.name}@{self.version}, predicts {self.target!r}>"

    def refresh(self) -> Self:
        self.fields = self._api.get_model(self._ref)
        return self

    def predict(
        self,
        rows: Rows,
        *,
        interval: float | None = None,
        keep: Keep = False,
        options: schemas.ReadOptions | None = None,
    ) -> pd.DataFrame:
        """`prediction`, and any `probability_LABEL` or `quantile_LEVEL`, for each row.

        `interval=0.9` adds `lower` and `upper`, or `in_set_LABEL`. For a file, `keep`
        lists columns to copy, or is True for all, and `options` say how to read it.
        The result has the rows' index, and in `attrs` the version that answered.
        """
        import pyarrow as pa
        from pyarrow import parquet

        from covey import tables

        scoring = Scoring(self._api, self.fields, self._ref, interval, options)
        index = None
        if is_file(rows):
            with opened(rows) as file:
                answers = [
                    tables.with_plain_predictions(parquet.ParquetFile(answer).read())
                    if format == "parquet"
                    else pa.ipc.open_stream(answer).read_all()
                    for answer, format in scoring.file(file, keep)
                ]
        elif keep or options:
            raise TypeError("`keep` and `options` are for files. Join on the index.")
        else:
            table, index = tables.to_arrow(rows)
            answers = [pa.ipc.open_stream(a).read_all() for a in scoring.table(table)]
        answers = answers or [tables.no_predictions(self.fields, interval is not None)]
        frame = tables.to_frame(pa.concat_tables(answers))
        if index is not None:
            frame.index = index
        version = scoring.answered_by or (self.id, self.version)
        frame.attrs["model_id"], frame.attrs["version"] = version
        return frame

    def predict_to_csv(
        self,
        source: FileLike,
        target: str | os.PathLike[str] | IO[bytes],
        *,
        interval: float | None = None,
        keep: Keep = False,
        options: schemas.ReadOptions | None = None,
    ) -> None:
        """As `predict`, from one file into another, in constant memory."""
        scoring = Scoring(self._api, self.fields, self._ref, interval, options, "csv")
        with ExitStack() as stack:
            if isinstance(target, str | os.PathLike):
                target = stack.enter_context(replacing(target))
            answers = scoring.file(stack.enter_context(opened(source)), keep)
            for place, (answer, _) in enumerate(answers):
                if place:
                    _skip_header(answer)
                shutil.copyfileobj(answer, target)

    def explain(
        self, rows: Rows, *, options: schemas.ReadOptions | None = None
    ) -> pd.DataFrame:
        """Each row's `prediction`, `base_value` and `contribution_FEATURE`."""
        import pandas as pd

        answers, index = self._send(
            rows, options, _EXPLAINED_ROWS, partial(self._api.explain, self.id)
        )
        features = answers[0]["features"] if answers else self.features
        names = [f"contribution_{name}" for name in features]
        cells = [
            (prediction, base, *contributions)
            for each in answers
            for prediction, base, contributions in zip(
                each["predictions"],
                each["base_values"],
                each["contributions"],
                strict=True,
            )
        ]
        return pd.DataFrame(cells, index, ["prediction", "base_value", *names])

    def report(self) -> schemas.Report:
        return self._api.get_report(self.id)

    def analyse(self, request: schemas.AnalysisRequest) -> dict[str, Any]:
        """Run an analysis, such as `{"type": "bias_variance"}`, and give its result."""
        job = self._api.create_analysis(self.id, request)
        return dict(jobs.result_of(self._api, job))

    def evaluate(
        self, rows: Rows | Dataset, *, against: Model | str | None = None
    ) -> schemas.EvaluationResult:
        """Metrics on rows that hold the target, and the change from another model's."""
        with ExitStack() as stack:
            if not isinstance(rows, Dataset):
                file = stack.enter_context(datasets.as_file(rows))
                rows = datasets.upload_like(self._api, file, None, self.dataset_id)
                stack.callback(datasets.discard, self._api, rows.id)
                warn(rows.warnings)
            other = against.id if isinstance(against, Model) else against
            result = self.analyse(
                {"type": "evaluation", "dataset_id": rows.id, "against": other}
            )
        return cast("schemas.EvaluationResult", result)

    def with_threshold(self, threshold: float | str | dict[str, float]) -> Model:
        """The next version: this fit, with a threshold that is given or tuned."""
        request = cast("schemas.VersionRequest", {"threshold": threshold})
        fields = self._api.create_version(self.id, request)
        warn(fields["warnings"], told=self.warnings)
        return Model(self._api, fields)

    def promote(
        self, alias: str = "production", **how: Unpack[schemas.AliasRequest]
    ) -> Self:
        """Move the alias here, or with `share` or `shadow` go on trial under it."""
        earlier = self.warnings
        self.fields = self._api.set_alias(self.id, alias, how)
        warn(self.warnings, told=earlier)
        return self

    def rollback(self, alias: str = "production") -> Model:
        """End the alias's trial, or undo its last move. Gives what then serves."""
        return Model(self._api, self._api.roll_back(f"{self.name}@{alias}"))

    def monitor(
        self,
        *,
        since: str | date | None = None,
        until: str | date | None = None,
        step: Any = None,
    ) -> schemas.Monitor:
        """Drift, and metrics on the outcomes so far."""
        monitor = self._api.get_monitor(self.id, since=since, until=until, step=step)
        warn(monitor["warnings"])
        return monitor

    def set_monitor(self, **settings: Unpack[schemas.MonitorSettings]) -> None:
        """What to keep of all versions' predictions. It replaces every setting."""
        self._api.set_monitor(self.id, settings)

    def add_outcomes(
        self,
        rows: Rows,
        *,
        predicted_before: str | date | None = None,
        options: schemas.ReadOptions | None = None,
    ) -> schemas.OutcomesReceipt:
        """The rows hold the monitor's id column, perhaps as index, and the target."""
        import pandas as pd

        if isinstance(rows, pd.Series) and rows.name == self.target:
            rows = rows.to_frame()
        send = partial(
            self._api.add_outcomes, self.id, predicted_before=predicted_before
        )
        receipts, _ = self._send(rows, options, _OUTCOME_ROWS, send)
        return {
            "matched": sum(each["matched"] for each in receipts),
            "unmatched": sum(each["unmatched"] for each in receipts),
            "unmatched_ids": [id for each in receipts for id in each["unmatched_ids"]],
            "warnings": [notice for each in receipts for notice in each["warnings"]],
        }

    def traffic(self, **request: Unpack[schemas.TrafficRequest]) -> Dataset:
        """The kept rows with their outcomes, as a dataset to retrain on."""
        job = self._api.create_traffic_dataset(self.id, request)
        dataset_id = jobs.result_of(self._api, job)["dataset_id"]
        return Dataset(self._api, self._api.get_dataset(dataset_id))

    def export(self, path: str | os.PathLike[str]) -> None:
        """As ONNX if the name ends in `.onnx`, and otherwise for joblib."""
        is_onnx = Path(path).suffix.lower() == ".onnx"
        with replacing(path) as file:
            self._api.export_model(
                self.id, file, format="onnx" if is_onnx else "joblib"
            )

    def update(self, **labels: Unpack[schemas.DescriptionRequest]) -> Self:
        """Set the description or the tags."""
        self.fields = self._api.describe_model(self.id, labels)
        return self

    def delete(self) -> None:
        self._api.delete_model(self.id)

    def _send[Answer: (schemas.Explanation, schemas.OutcomesReceipt)](
        self,
        rows: Rows,
        options: schemas.ReadOptions | None,
        most_rows: int,
        send: Callable[[pieces.Body], Answer],
    ) -> tuple[list[Answer], pd.Index[Any] | None]:
        """The answer to a file or to each piece of a table, and the table's index."""
        answers, index = [], None
        if is_file(rows):
            with opened(rows) as file:
                answers.append(send(datasets.form(file, options)))
        elif options:
            raise TypeError("`options` are for files.")
        else:
            from covey import tables

            table, index = tables.to_arrow(rows)
            shown = self._api.transport.shows_progress
            with progress(shown, "Sending rows", len(table)) as report:
                for answer, done in pieces.send_table(table, most_rows, send):
                    answers.append(answer)
                    report(done, "")
        warn(notice for answer in answers for notice in answer["warnings"])
        return answers, index


def _skip_header(csv: IO[bytes]) -> None:
    """A class's label may hold a line break, within quotes."""
    quotes = csv.readline().count(b'"')
    while quotes % 2:
        quotes += csv.readline().count(b'"')
