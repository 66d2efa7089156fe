"""Every setting, read from COVEY_* variables."""

import re
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    DirectoryPath,
    Field,
    FilePath,
    SecretStr,
    field_validator,
    model_validator,
)
from pydantic_core import PydanticUseDefault
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

MEGABYTE = 2**20
_SERVICE_LINK = re.compile(r"(tcp|udp|sctp)://([0-9.]+|\[[0-9a-f:]+\]):[0-9]+")
_HOST_NAME = re.compile(r"([\w-]+\.)*[a-z][\w-]*", re.ASCII)

type HostOrNetwork = str | IPv4Network | IPv6Network


class Settings(BaseSettings):
    # Inputs stay out of error messages, since some are keys and passwords.
    model_config = SettingsConfigDict(
        env_prefix="COVEY_", env_ignore_empty=True, hide_input_in_errors=True
    )

    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=1, le=65535)
    processes: int = Field(default=1, ge=1)
    workers: int = Field(default=2, ge=0)
    extra_workers: int = Field(default=2, ge=0)

    data_dir: Path = Field(default=Path(".covey"), validate_default=True)
    database_url: SecretStr | None = None
    storage_url: str | None = Field(default=None, pattern="^(s3|file)://")
    api_key: SecretStr | None = None
    dask_scheduler: str | None = Field(default=None, pattern="^(tcp|tls)://")
    dask_tls_ca: FilePath | None = None
    dask_tls_cert: FilePath | None = None
    dask_tls_key: FilePath | None = None

    max_upload_mb: int = Field(default=10_240, ge=1)
    max_request_mb: int = Field(default=64, ge=1)
    request_memory_mb: int | None = Field(default=None, ge=64)
    workspace_memory_mb: int | None = Field(default=None, ge=64)
    request_time_limit_s: float = Field(default=300, gt=0)
    client_timeout_s: float = Field(default=60, gt=0)
    max_queued_jobs: int = Field(default=1_000, ge=1)
    model_cache_mb: int = Field(default=2_048, ge=1)
    storage_cache_mb: int = Field(default=10_240, ge=1)

    job_memory_mb: int | None = Field(default=None, ge=1)
    job_threads: int | None = Field(default=None, ge=1)
    job_time_limit_s: float = Field(default=12 * 3_600, gt=0)
    job_nice: int = Field(default=0, ge=0, le=19)
    job_attempts: int = Field(default=3, ge=1)
    job_lease_s: float = Field(default=15, ge=2)
    traffic_dir: DirectoryPath | None = None

    webhook_allow: Annotated[tuple[HostOrNetwork, ...], NoDecode] = ()
    webhook_timeout_s: float = Field(default=15, gt=0, le=300)

    log_level: Literal["debug", "info", "warning", "error"] = "info"
    metrics_dir: Path | None = None

    @field_validator("port", mode="before")
    @classmethod
    def _ignore_service_link(cls, port: object) -> object:
        """Kubernetes sets COVEY_PORT to the address of any Service named `covey`."""
        if _SERVICE_LINK.fullmatch(str(port)):
            raise PydanticUseDefault
        return port

    @field_validator("webhook_allow", mode="before")
    @classmethod
    def _split_hosts(cls, listed: object) -> object:
        if not isinstance(listed, str):
            return listed
        entries = [entry.strip().lower().rstrip(".") for entry in listed.split(",")]
        return tuple(map(_host_or_network, filter(None, entries)))

    @field_validator("data_dir")
    @classmethod
    def _absolute(cls, folder: Path) -> Path:
        return folder.expanduser().resolve()

    @model_validator(mode="after")
    def _check_tls(self) -> Self:
        secure = (self.dask_scheduler or "").startswith("tls://")
        files = (self.dask_tls_ca, self.dask_tls_cert, self.dask_tls_key)
        if any((file is not None) != secure for file in files):
            raise ValueError(
                "COVEY_DASK_TLS_CA, COVEY_DASK_TLS_CERT and COVEY_DASK_TLS_KEY go with "
                "a tls:// COVEY_DASK_SCHEDULER: set all four, or none of the three"
            )
        return self

    @property
    def database_file(self) -> Path:
        return self.data_dir / "covey.db"

    @property
    def traffic_file(self) -> Path:
        return (self.traffic_dir or self.data_dir) / "last-prediction"

    @property
    def key_file(self) -> Path:
        return self.data_dir / "api-key"


def _host_or_network(entry: str) -> HostOrNetwork:
    if _HOST_NAME.fullmatch(entry):
        return entry
    try:
        return ip_network(entry)
    except ValueError:
        raise ValueError(
            f"'{entry}' is not a host's name, an address, or a network such as "
            "10.1.0.0/16. Give no scheme, port or wildcard"
        ) from None
