"""Calls to an S3 bucket, with deadlines, and errors that name their cause."""

import os
import shutil
import ssl
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import botocore.session
from botocore import exceptions
from botocore.config import Config
from s3transfer.manager import TransferConfig, TransferManager

from app.errors import UnavailableError
from app.runtime.circuit_breaker import CircuitBreaker
from app.settings import MEGABYTE

# For each read or write of a socket, so a transfer that moves may take any time.
_SILENCE_S = 8
_CONFIG = Config(
    connect_timeout=_SILENCE_S,
    read_timeout=_SILENCE_S,
    retries={"mode": "standard", "total_max_attempts": 3},
    max_pool_connections=32,
    # Many servers other than Amazon's refuse the newer checksums.
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
)
_PARTS = TransferConfig(
    multipart_threshold=16 * MEGABYTE,
    multipart_chunksize=16 * MEGABYTE,
    max_request_concurrency=4,
)

_CODE = "storage_unavailable"
_NO_ANSWER = "The object store does not answer. Try again shortly."
_WRONG_CREDENTIALS = "The object store refused the server's AWS credentials."
_EXPIRED = "The server's AWS credentials have expired."
_WRONG_REGION = "The bucket is in another region than the server's AWS settings name."
# By S3's error code, or else by the name of botocore's exception.
_CAUSES = {
    "InvalidAccessKeyId": _WRONG_CREDENTIALS,
    "SignatureDoesNotMatch": _WRONG_CREDENTIALS,
    "InvalidToken": _WRONG_CREDENTIALS,
    "ExpiredToken": _EXPIRED,
    "AccessDenied": "The object store denies the server's AWS credentials access. They "
    "must be allowed to list, get, put and delete objects.",
    "NoSuchBucket": "The bucket that COVEY_STORAGE_URL names does not exist.",
    "PermanentRedirect": _WRONG_REGION,
    "AuthorizationHeaderMalformed": _WRONG_REGION,
    "RequestTimeTooSkewed": "The server's clock differs too much from the store's.",
    "NoCredentialsError": "The server has no AWS credentials for the object store.",
    "PartialCredentialsError": "The server's AWS credentials are incomplete.",
    "CredentialRetrievalError": "The server could not fetch its AWS credentials.",
    "ProfileNotFound": "The profile that AWS_PROFILE names does not exist.",
    "ConfigParseError": "The server's AWS config or credentials file cannot be parsed.",
    "ParamValidationError": "COVEY_STORAGE_URL does not name a valid bucket.",
    "SSLError": "The TLS connection to the object store failed. If its certificate is "
    "from a private authority, set AWS_CA_BUNDLE.",
}


class S3Bucket:
    """The objects under s3://BUCKET/PREFIX, found and signed as the AWS CLI would."""

    def __init__(self, url: str) -> None:
        self._name, _, prefix = url.removeprefix("s3://").partition("/")
        self._prefix = f"{prefix.strip('/')}/".lstrip("/")
        self._breaker = CircuitBreaker(self._answers, _CODE, _NO_ANSWER)
        self._connecting = threading.Lock()
        self._client: Any = None

    def upload(self, path: Path, key: str) -> None:
        with self._calling() as client, TransferManager(client, _PARTS) as manager:
            manager.upload(str(path), self._name, self._prefix + key).result()

    def download(self, key: str, path: Path) -> bool:
        """False if there is no such object."""
        with self._calling() as client:
            try:
                found = client.get_object(Bucket=self._name, Key=self._prefix + key)
            except client.exceptions.NoSuchKey:
                return False
            with closing(found["Body"]) as body, path.open("wb") as file:
                shutil.copyfileobj(body, file, MEGABYTE)
        return True

    def delete_all(self, prefix: str) -> None:
        with self._calling() as client:
            for key in self._keys(client, prefix):
                client.delete_object(Bucket=self._name, Key=key)

    def check(self) -> None:
        with self._calling() as client:
            self._keys(client, "probe/")

    def _keys(self, client: Any, prefix: str) -> list[str]:
        page = client.list_objects_v2(Bucket=self._name, Prefix=self._prefix + prefix)
        return [item["Key"] for item in page.get("Contents", [])]

    @contextmanager
    def _calling(self) -> Iterator[Any]:
        self._breaker.admit()
        try:
            yield self._connect()
        except (exceptions.BotoCoreError, exceptions.ClientError) as error:
            if _is_timeout(error):
                raise self._breaker.trip() from error
            raise UnavailableError(_CODE, _cause(error)) from error

    def _connect(self) -> Any:
        with self._connecting:
            if self._client is None:
                self._client = _new_client()
                events = self._client.meta.events
                events.register_first("needs-retry.s3", self._give_up_on_silence)
                # Cleaning up after an upload that stalled would only stall again.
                events.register(
                    "before-call.s3.AbortMultipartUpload",
                    lambda **_: self._breaker.require_closed(),
                )
            return self._client

    def _give_up_on_silence(self, caught_exception: Exception | None, **_: Any) -> None:
        """Other failures are quick, and so worth botocore's retries."""
        if _is_timeout(caught_exception):
            raise self._breaker.trip() from caught_exception

    def _answers(self) -> bool:
        try:
            self._keys(self._connect(), "probe/")
        except (exceptions.BotoCoreError, exceptions.ClientError) as error:
            return not _is_timeout(error)
        return True


def _new_client() -> Any:
    session = botocore.session.get_session()
    session.set_default_client_config(_CONFIG)  # Also for the calls that assume a role.
    # A client that is made without credentials would never look for them again.
    if session.get_credentials() is None:
        raise exceptions.NoCredentialsError
    return session.create_client(
        "s3",
        # Other S3 clients read these two variables, and botocore does not.
        region_name=os.environ.get("AWS_REGION") or None,
        endpoint_url=os.environ.get("AWS_ENDPOINT") or None,
        # By itself botocore ignores the certificates that the system trusts.
        verify=session.get_config_variable("ca_bundle")
        or ssl.get_default_verify_paths().cafile,
    )


def _is_timeout(error: BaseException | None) -> bool:
    """botocore calls a write that timed out a closed connection."""
    while error is not None and not isinstance(error, TimeoutError):
        error = error.__context__
    return error is not None


def _cause(error: Exception) -> str:
    """Never the error's own text, which may hold an address or a key's id."""
    code = type(error).__name__
    if isinstance(error, exceptions.ClientError):
        code = error.response.get("Error", {}).get("Code", "")
        return _CAUSES.get(code, f"The object store answered with the error {code}.")
    return _CAUSES.get(code, "The object store cannot be reached. Try again shortly.")
