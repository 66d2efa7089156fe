"""The examples in the OpenAPI document. A test checks each against its schema."""

from typing import Any

_ROW = {"plan": "basic", "months": 3, "fee": 14.5}
_DATASET, _JOB = "ds_0664387fa1c27be0934f1d62aa", "job_0664387fb30d9a41c6e87f205b"
_MODEL, _KEY = "mdl_0664387fc8e4107d52ab9c31fe", "key_0664387f90b6d3e8247c05a91d"
_WEBHOOK = "whk_0664387fd1a95c3e70b8246f0d"
_TIME = "2027-01-04T09:30:00Z"
_STACK = {
    "type": "stacking",
    "estimators": [{"type": "random_forest"}, {"type": "xgboost", "max_depth": 4}],
}
_INFER = {
    "inputs": [
        {"name": "plan", "shape": [1], "datatype": "BYTES", "data": ["basic"]},
        {"name": "months", "shape": [1], "datatype": "FP64", "data": [3]},
        {"name": "fee", "shape": [1], "datatype": "FP64", "data": [14.5]},
    ]
}
_A_JOB = {
    "id": _JOB,
    "kind": "train",
    "status": "running",
    "progress": 0.4,
    "stage": "fitting",
    "attempts": 1,
    "dataset_id": _DATASET,
    "dataset_name": "customers",
    "model_id": None,
    "model_name": "churn",
    "model_version": None,
    "against_id": None,
    "against_name": None,
    "against_version": None,
    "target": "churned",
    "task": "classification",
    "request": {"dataset_id": _DATASET, "target": "churned", "spec": _STACK},
    "warnings": [],
    "result": None,
    "error": None,
    "created_at": _TIME,
    "started_at": _TIME,
    "finished_at": None,
}
_A_DATASET = {
    "id": _DATASET,
    "name": "customers",
    "description": "Everyone who had a contract in December.",
    "tags": ["crm"],
    "rows": 1000,
    "columns": [{"name": "months", "type": "integer", "missing": 0, "distinct": 60}],
    "options": {"delimiter": ",", "encoding": "utf-8", "header": True},
    "warnings": [],
    "created_at": _TIME,
}
_A_KEY = {
    "id": _KEY,
    "name": "website",
    "role": "predict",
    "workspace": "default",
    "created_at": _TIME,
}

# By the name of a parameter.
PARAMETERS: dict[str, Any] = {
    "ref": "churn@latest",
    "name": "churn",
    "alias": "production",
    "version": "3",
    "limit": 20,
    "wait": 30,
    "interval": 0.9,
}
# By the path that a parameter ends.
PATH_PARAMETERS = {
    "/v1/datasets/{id}": _DATASET,
    "/v1/datasets/samples/{name}": "breast_cancer",
    "/v1/jobs/{id}": _JOB,
    "/v1/keys/{id}": _KEY,
    "/v1/webhooks/{id}": _WEBHOOK,
    "/v2/models/{name}": "churn",
}
# JSON bodies, by operation.
REQUESTS: dict[str, Any] = {
    "create_job": {"dataset_id": _DATASET, "target": "churned", "spec": _STACK},
    "reread_dataset": {"options": {"types": {"plan": "category"}}},
    "describe_dataset": {"description": "December's customers.", "tags": ["crm"]},
    "describe_model": {"description": "Without the fee.", "tags": ["team:growth"]},
    "set_alias": {"share": 0.1},
    "prune": {"older_than_days": 90, "dry_run": True},
    "predict": {"rows": [_ROW]},
    "explain": {"rows": [_ROW]},
    "invoke": {"dataframe_records": [_ROW]},
    "infer": _INFER,
    "infer_with_version": _INFER,
    "create_batch_prediction": {"dataset_id": _DATASET, "keep": ["customer_id"]},
    "create_analysis": {
        "type": "evaluation",
        "dataset_id": _DATASET,
        "against": "churn",
    },
    "bootstrap_column": {"column": "fee", "statistic": "median"},
    "set_monitor": {"id_column": "customer_id", "keep_rows": 0.1, "keep_days": 90},
    "add_outcomes": {"rows": [{"customer_id": "c-17", "churned": "yes"}]},
    "create_traffic_dataset": {"since": _TIME, "with_outcomes_only": True},
    "create_version": {"threshold": {"min_recall": 0.8}},
    "create_webhook": {"url": "https://example.com/covey", "types": ["job.failed"]},
    "create_key": {"name": "website", "role": "predict"},
}
# Responses, by schema.
RESPONSES: dict[str, Any] = {
    "Dataset": _A_DATASET,
    "DatasetList": {"items": [_A_DATASET], "next_cursor": None},
    "DatasetRows": {"rows": [_ROW]},
    "Job": _A_JOB,
    "JobList": {"items": [_A_JOB], "next_cursor": None},
    "CurrentKey": {"name": "website", "role": "predict", "workspace": "default"},
    "AliasList": {
        "items": [{"alias": "production", "version": 3, "rollback_version": 2}],
        "next_cursor": None,
    },
    "KeyList": {"items": [_A_KEY], "next_cursor": None},
    "NewWebhook": {
        "id": _WEBHOOK,
        **REQUESTS["create_webhook"],
        "secret": "whsec_…",
        "created_at": _TIME,
    },
    "Prediction": {
        "model_id": _MODEL,
        "version": 3,
        "predictions": ["yes"],
        "classes": ["no", "yes"],
        "probabilities": [[0.3, 0.7]],
        "positive_class": "yes",
        "threshold": 0.5,
        "warnings": [],
    },
    "Health": {"status": "ok"},
    "ServerLive": {"live": True},
    "ServerReady": {"live": True, "ready": True},
    "ServerMetadata": {"name": "covey", "version": "0.2.0", "extensions": []},
    "Problem": {
        "status": 422,
        "title": "Unprocessable Entity",
        "code": "unknown_column",
        "detail": "The dataset has no column 'churnd'. Did you mean 'churned'?",
    },
}
METRICS = "covey_queue_length 0.0\n"
