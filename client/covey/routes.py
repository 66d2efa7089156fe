"""A method for each route. `make openapi` writes it from openapi.json."""

from datetime import date
from typing import IO, Literal

from httpx import Headers

from covey import schemas
from covey.transport import Transport, path


class Routes:
    """Each method is named for its operation, and gives the answer as it was sent."""

    def __init__(self, transport: Transport) -> None:
        self.transport = transport

    def upload_dataset(
        self, body: schemas.DatasetUpload, *, idempotency_key: str | None = None
    ) -> schemas.Dataset:
        """Upload a table. Its format, dialect and column types are read from the
        file."""
        return self.transport.json(
            "POST", "/v1/datasets", body=body, once=idempotency_key or True
        )

    def list_datasets(
        self,
        *,
        limit: int | None = None,
        cursor: str | None = None,
        q: str | None = None,
        tag: list[str] | None = None,
    ) -> schemas.DatasetList:
        """The workspace's datasets, newest first."""
        return self.transport.json(
            "GET",
            "/v1/datasets",
            query={"limit": limit, "cursor": cursor, "q": q, "tag": tag},
        )

    def add_sample_dataset(
        self,
        name: Literal["breast_cancer", "wine", "diabetes"],
        *,
        idempotency_key: str | None = None,
    ) -> schemas.Dataset:
        """Add one of scikit-learn's bundled tables. Its column to predict is
        `target`."""
        return self.transport.json(
            "POST",
            path("/v1/datasets/samples/{name}", name=name),
            once=idempotency_key or True,
        )

    def reread_dataset(
        self,
        id: str,
        body: schemas.DatasetRequest,
        *,
        idempotency_key: str | None = None,
    ) -> schemas.Dataset:
        """Make a new dataset, as if this one's file were uploaded again with
        `options`."""
        return self.transport.json(
            "POST",
            path("/v1/datasets/{id}/reread", id=id),
            body=body,
            once=idempotency_key or True,
        )

    def get_dataset(self, id: str) -> schemas.Dataset:
        """A dataset's columns, and how its file was read."""
        return self.transport.json("GET", path("/v1/datasets/{id}", id=id))

    def describe_dataset(
        self, id: str, body: schemas.DescriptionRequest
    ) -> schemas.Dataset:
        """Set a dataset's description or tags."""
        return self.transport.json("PATCH", path("/v1/datasets/{id}", id=id), body=body)

    def delete_dataset(self, id: str) -> None:
        """Delete a dataset, unless an unfinished job needs it. Its models go on
        serving."""
        self.transport.json("DELETE", path("/v1/datasets/{id}", id=id))

    def get_dataset_rows(
        self, id: str, *, limit: int | None = None, offset: int | None = None
    ) -> schemas.DatasetRows:
        """Some rows, typed as they are stored. Dates are in ISO 8601."""
        return self.transport.json(
            "GET",
            path("/v1/datasets/{id}/rows", id=id),
            query={"limit": limit, "offset": offset},
        )

    def download_dataset(
        self,
        id: str,
        into: IO[bytes],
        *,
        format: Literal["csv", "parquet"] | None = None,
    ) -> Headers:
        """The whole typed table as a file."""
        return self.transport.save(
            into,
            "*/*",
            "GET",
            path("/v1/datasets/{id}/download", id=id),
            query={"format": format},
        )

    def create_job(
        self, body: schemas.JobRequest, *, idempotency_key: str | None = None
    ) -> schemas.Job:
        """Train a model. Whatever can be known to be wrong without training is a
        422."""
        return self.transport.json(
            "POST", "/v1/jobs", body=body, once=idempotency_key or True
        )

    def list_jobs(
        self,
        *,
        status: Literal["queued", "running", "succeeded", "failed", "cancelled"]
        | None = None,
        kind: Literal[
            "train",
            "batch_prediction",
            "traffic",
            "evaluation",
            "bias_variance",
            "permutation_importance",
            "partial_dependence",
        ]
        | None = None,
        model: str | None = None,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> schemas.JobList:
        """The workspace's jobs, newest first."""
        return self.transport.json(
            "GET",
            "/v1/jobs",
            query={
                "status": status,
                "kind": kind,
                "model": model,
                "limit": limit,
                "cursor": cursor,
            },
        )

    def get_job(self, id: str, *, wait: float | None = None) -> schemas.Job:
        """A job: as soon as it has ended, or else as it stands after `wait` seconds."""
        return self.transport.json(
            "GET", path("/v1/jobs/{id}", id=id), query={"wait": wait}
        )

    def delete_job(self, id: str) -> None:
        """Delete the record of a job that has ended. What it produced stays."""
        self.transport.json("DELETE", path("/v1/jobs/{id}", id=id))

    def cancel_job(self, id: str) -> schemas.Job:
        """Cancel a queued or running job. It leaves nothing behind."""
        return self.transport.json(
            "POST", path("/v1/jobs/{id}/cancel", id=id), repeat=False
        )

    def list_models(
        self,
        *,
        name: str | None = None,
        dataset_id: str | None = None,
        alias: str | None = None,
        limit: int | None = None,
        cursor: str | None = None,
        q: str | None = None,
        tag: list[str] | None = None,
    ) -> schemas.ModelList:
        """The workspace's models, newest first."""
        return self.transport.json(
            "GET",
            "/v1/models",
            query={
                "name": name,
                "dataset_id": dataset_id,
                "alias": alias,
                "limit": limit,
                "cursor": cursor,
                "q": q,
                "tag": tag,
            },
        )

    def delete_models(self, *, name: str) -> None:
        """Delete all versions of a name, unless it has an alias or a job needs one."""
        self.transport.json("DELETE", "/v1/models", query={"name": name})

    def get_model(self, ref: str) -> schemas.Model:
        """A model's resolved spec, features and metrics."""
        return self.transport.json("GET", path("/v1/models/{ref}", ref=ref))

    def describe_model(
        self, ref: str, body: schemas.DescriptionRequest
    ) -> schemas.Model:
        """Set a version's description or tags."""
        return self.transport.json(
            "PATCH", path("/v1/models/{ref}", ref=ref), body=body
        )

    def delete_model(self, ref: str) -> None:
        """Delete a model, unless an alias has it or an unfinished job needs it."""
        self.transport.json(
            "DELETE",
            path("/v1/models/{ref}", ref=ref),
            repeat=not ref.endswith("@latest"),
        )

    def predict(
        self,
        ref: str,
        body: schemas.PredictRequest | schemas.DatasetUpload,
        *,
        interval: float | None = None,
        options: str | None = None,
    ) -> schemas.Prediction:
        """Score rows sent as JSON or as a table. `Accept` may ask for a table back."""
        return self.transport.json(
            "POST",
            path("/v1/models/{ref}/predict", ref=ref),
            query={"interval": interval, "options": options},
            body=body,
        )

    def predict_into(
        self,
        ref: str,
        body: schemas.PredictRequest | schemas.DatasetUpload,
        into: IO[bytes],
        accept: str,
        *,
        interval: float | None = None,
        options: str | None = None,
    ) -> Headers:
        """Score rows sent as JSON or as a table. `Accept` may ask for a table back."""
        return self.transport.save(
            into,
            accept,
            "POST",
            path("/v1/models/{ref}/predict", ref=ref),
            query={"interval": interval, "options": options},
            body=body,
        )

    def create_batch_prediction(
        self,
        ref: str,
        body: schemas.BatchPredictionRequest,
        *,
        idempotency_key: str | None = None,
    ) -> schemas.Job:
        """Score a dataset into a new one, with `prediction` and `probability_LABEL`."""
        return self.transport.json(
            "POST",
            path("/v1/models/{ref}/batch-predictions", ref=ref),
            body=body,
            once=idempotency_key or True,
        )

    def create_version(
        self,
        ref: str,
        body: schemas.VersionRequest,
        *,
        idempotency_key: str | None = None,
    ) -> schemas.Model:
        """The next version: the same fit with another threshold. Nothing is trained."""
        return self.transport.json(
            "POST",
            path("/v1/models/{ref}/versions", ref=ref),
            body=body,
            once=idempotency_key or True,
        )

    def list_aliases(self, ref: str) -> schemas.AliasList:
        """The aliases of all versions of this model's name, in one page."""
        return self.transport.json("GET", path("/v1/models/{ref}/aliases", ref=ref))

    def set_alias(
        self, ref: str, alias: str, body: schemas.AliasRequest | None = None
    ) -> schemas.Model:
        """Point `name@alias` at this version, or try the version out under that
        alias."""
        return self.transport.json(
            "PUT",
            path("/v1/models/{ref}/aliases/{alias}", ref=ref, alias=alias),
            body=body,
        )

    def delete_alias(self, ref: str, alias: str) -> None:
        """Take an alias from this version, or end its trial under that alias."""
        self.transport.json(
            "DELETE", path("/v1/models/{ref}/aliases/{alias}", ref=ref, alias=alias)
        )

    def roll_back(
        self, ref: str, *, idempotency_key: str | None = None
    ) -> schemas.Model:
        """End the alias's trial, or else undo its last move. Gives the version that
        serves."""
        return self.transport.json(
            "POST",
            path("/v1/models/{ref}/rollback", ref=ref),
            once=idempotency_key or True,
        )

    def prune(self, body: schemas.PruneRequest) -> schemas.Pruned:
        """List, or delete, the old versions, datasets and jobs that nothing needs."""
        return self.transport.json("POST", "/v1/prune", body=body, repeat=False)

    def explain(
        self,
        ref: str,
        body: schemas.PredictRequest | schemas.DatasetUpload,
        *,
        options: str | None = None,
    ) -> schemas.Explanation:
        """Each column's share of each row's prediction. The body is as for
        `predict`."""
        return self.transport.json(
            "POST",
            path("/v1/models/{ref}/explain", ref=ref),
            query={"options": options},
            body=body,
        )

    def get_report(self, ref: str) -> schemas.Report:
        """Members, error by ensemble size, importances, and charts of held-out rows."""
        return self.transport.json("GET", path("/v1/models/{ref}/report", ref=ref))

    def create_analysis(
        self,
        ref: str,
        body: schemas.AnalysisRequest,
        *,
        idempotency_key: str | None = None,
    ) -> schemas.Job:
        """Start an analysis. The job's `kind`, and its result's, is the `type`
        given."""
        return self.transport.json(
            "POST",
            path("/v1/models/{ref}/analyses", ref=ref),
            body=body,
            once=idempotency_key or True,
        )

    def bootstrap_column(
        self, id: str, body: schemas.BootstrapRequest
    ) -> schemas.BootstrapEstimate:
        """A column's mean, median or standard deviation, and how uncertain it is."""
        return self.transport.json(
            "POST", path("/v1/datasets/{id}/bootstrap", id=id), body=body
        )

    def get_monitor(
        self,
        ref: str,
        *,
        since: str | date | None = None,
        until: str | date | None = None,
        step: Literal["minute", "hour", "day", "week", "month"] | None = None,
    ) -> schemas.Monitor:
        """A version's drift and live accuracy: in all, by period, and against
        others."""
        return self.transport.json(
            "GET",
            path("/v1/models/{ref}/monitor", ref=ref),
            query={"since": since, "until": until, "step": step},
        )

    def set_monitor(
        self, ref: str, body: schemas.MonitorSettings
    ) -> schemas.MonitorSettings:
        """Say what to keep of the predictions of every version of this name."""
        return self.transport.json(
            "PUT", path("/v1/models/{ref}/monitor", ref=ref), body=body
        )

    def add_outcomes(
        self,
        ref: str,
        body: schemas.PredictRequest | schemas.DatasetUpload,
        *,
        predicted_before: str | date | None = None,
        options: str | None = None,
    ) -> schemas.OutcomesReceipt:
        """Join what really happened to the kept predictions of every version of this
        name."""
        return self.transport.json(
            "POST",
            path("/v1/models/{ref}/outcomes", ref=ref),
            query={"predicted_before": predicted_before, "options": options},
            body=body,
        )

    def create_traffic_dataset(
        self,
        ref: str,
        body: schemas.TrafficRequest | None = None,
        *,
        idempotency_key: str | None = None,
    ) -> schemas.Job:
        """Make a dataset to retrain on, of this name's kept rows and their outcomes."""
        return self.transport.json(
            "POST",
            path("/v1/models/{ref}/traffic", ref=ref),
            body=body,
            once=idempotency_key or True,
        )

    def export_model(
        self,
        ref: str,
        into: IO[bytes],
        *,
        format: Literal["joblib", "onnx"] | None = None,
    ) -> Headers:
        """The whole model as a file that takes raw columns and works without a
        server."""
        return self.transport.save(
            into,
            "*/*",
            "GET",
            path("/v1/models/{ref}/export", ref=ref),
            query={"format": format},
        )

    def get_server_metadata(self) -> schemas.ServerMetadata:
        """The server's name, its version and the extensions that it supports."""
        return self.transport.json("GET", "/v2")

    def check_server_live(self) -> schemas.ServerLive:
        """Whether the process is alive."""
        return self.transport.json("GET", "/v2/health/live", repeat=False)

    def check_server_ready(self) -> schemas.ServerReady:
        """Succeeds when /readyz does."""
        return self.transport.json("GET", "/v2/health/ready", repeat=False)

    def get_model_metadata(self, ref: str) -> schemas.ModelMetadata:
        """A model's input and output tensors, and the newest versions of its name."""
        return self.transport.json("GET", path("/v2/models/{ref}", ref=ref))

    def get_version_metadata(self, name: str, version: str) -> schemas.ModelMetadata:
        """One version's input and output tensors."""
        return self.transport.json(
            "GET",
            path("/v2/models/{name}/versions/{version}", name=name, version=version),
        )

    def check_model_ready(self, ref: str) -> schemas.ModelReady:
        """Load a model, and answer once it can predict."""
        return self.transport.json("GET", path("/v2/models/{ref}/ready", ref=ref))

    def check_version_ready(self, name: str, version: str) -> schemas.ModelReady:
        """Load one version, and answer once it can predict."""
        return self.transport.json(
            "GET",
            path(
                "/v2/models/{name}/versions/{version}/ready", name=name, version=version
            ),
        )

    def infer(self, ref: str, body: schemas.InferRequest) -> schemas.InferResponse:
        """Score tensors. Gives `predict`, and any `predict_proba` or
        `quantile_values`."""
        return self.transport.json(
            "POST", path("/v2/models/{ref}/infer", ref=ref), body=body
        )

    def infer_with_version(
        self, name: str, version: str, body: schemas.InferRequest
    ) -> schemas.InferResponse:
        """Score tensors with one version."""
        return self.transport.json(
            "POST",
            path(
                "/v2/models/{name}/versions/{version}/infer", name=name, version=version
            ),
            body=body,
        )

    def invoke(
        self,
        ref: str,
        body: schemas.InvocationRequest | schemas.DatasetUpload,
        *,
        options: str | None = None,
    ) -> schemas.Invocation:
        """Score a body that was written for MLflow's scoring server."""
        return self.transport.json(
            "POST",
            path("/v1/models/{ref}/invocations", ref=ref),
            query={"options": options},
            body=body,
        )

    def list_events(
        self,
        *,
        type: Literal[
            "job.succeeded",
            "job.failed",
            "job.cancelled",
            "alias.moved",
            "trial.started",
            "trial.ended",
            "model.drifted",
            "model.degraded",
            "model.deleted",
            "dataset.deleted",
            "key.created",
            "key.revoked",
        ]
        | None = None,
        model: str | None = None,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> schemas.EventList:
        """What has happened in the workspace, newest first. Only admins see `key.*`."""
        return self.transport.json(
            "GET",
            "/v1/events",
            query={"type": type, "model": model, "limit": limit, "cursor": cursor},
        )

    def create_webhook(
        self, body: schemas.WebhookRequest, *, idempotency_key: str | None = None
    ) -> schemas.NewWebhook:
        """Have each later event posted to `url`, signed by the Standard Webhooks
        scheme."""
        return self.transport.json(
            "POST", "/v1/webhooks", body=body, once=idempotency_key or True
        )

    def list_webhooks(
        self, *, limit: int | None = None, cursor: str | None = None
    ) -> schemas.WebhookList:
        """The workspace's webhooks, newest first."""
        return self.transport.json(
            "GET", "/v1/webhooks", query={"limit": limit, "cursor": cursor}
        )

    def get_webhook(self, id: str) -> schemas.Webhook:
        """A webhook's URL and types."""
        return self.transport.json("GET", path("/v1/webhooks/{id}", id=id))

    def delete_webhook(self, id: str) -> None:
        """Delete a webhook and its deliveries, including those that are pending."""
        self.transport.json("DELETE", path("/v1/webhooks/{id}", id=id))

    def list_deliveries(
        self,
        id: str,
        *,
        status: Literal["pending", "succeeded", "failed"] | None = None,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> schemas.DeliveryList:
        """How each event of the last 30 days has fared, newest first."""
        return self.transport.json(
            "GET",
            path("/v1/webhooks/{id}/deliveries", id=id),
            query={"status": status, "limit": limit, "cursor": cursor},
        )

    def create_key(
        self, body: schemas.KeyRequest, *, idempotency_key: str | None = None
    ) -> schemas.NewKey:
        """Make an API key. Its secret is shown this once."""
        return self.transport.json(
            "POST", "/v1/keys", body=body, once=idempotency_key or True
        )

    def list_keys(
        self, *, limit: int | None = None, cursor: str | None = None
    ) -> schemas.KeyList:
        """The workspace's keys. Admins of `default` see those of every workspace."""
        return self.transport.json(
            "GET", "/v1/keys", query={"limit": limit, "cursor": cursor}
        )

    def get_current_key(self) -> schemas.CurrentKey:
        """The name, role and workspace of the key that asks."""
        return self.transport.json("GET", "/v1/keys/current")

    def revoke_key(self, id: str) -> None:
        """Revoke a key. Every replica refuses it within two seconds."""
        self.transport.json("DELETE", path("/v1/keys/{id}", id=id))

    def check_health(self) -> schemas.Health:
        """Whether the process is alive."""
        return self.transport.json("GET", "/healthz", repeat=False)

    def check_readiness(self) -> schemas.Health:
        """Whether the database and the store can be reached, and the workers are
        warm."""
        return self.transport.json("GET", "/readyz", repeat=False)

    def get_metrics(self) -> str:
        """Requests, jobs, the model cache and drift, in Prometheus's text format."""
        return self.transport.text("GET", "/metrics")
