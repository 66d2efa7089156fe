"""The store in S3, against moto."""

import json
import math
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import botocore.session
import pytest
from botocore.config import Config

from app.db import folders
from app.errors import CoveyError, UnavailableError
from app.storage import s3 as client
from app.storage.bucket import BucketStore
from benchmarks.watching import eventually
from tests.support import steps
from tests.support.refusals import refused
from tests.support.relay import Relay

pytestmark = pytest.mark.xdist_group("site")

LARGE = bytes(range(251)) * 80_000
SILENCE_S = 2


@pytest.fixture
def url(s3, monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in s3.environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "credentials"))
    return s3.new_bucket()


@pytest.fixture
def relay(s3, url, monkeypatch):
    """Between the test's stores and moto. They bear less silence than usual."""
    impatient = Config(connect_timeout=SILENCE_S, read_timeout=SILENCE_S)
    monkeypatch.setattr(client, "_CONFIG", client._CONFIG.merge(impatient))
    with closing(Relay(s3.port)) as relay:
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{relay.port}")
        yield relay


def is_reachable(store):
    with suppress(UnavailableError):
        store.check()
        return True
    return False


def publish(store, folder, content):
    with store.scratch.folder() as draft:
        (draft / "file").write_bytes(content)
        store.publish(draft, folder)


def read(store, folder):
    with store.open(folder, "file") as path:
        return path.read_bytes()


def test_a_file_of_several_parts_reaches_another_machine_whole(url, tmp_path):
    publish(BucketStore(url, tmp_path / "one", 2**30), "a", LARGE)
    assert read(BucketStore(url, tmp_path / "other", 2**30), "a") == LARGE


def test_the_cache_keeps_to_its_size_and_spares_open_files(url, tmp_path):
    store = BucketStore(url, tmp_path, cache_bytes=250)
    publish(store, "a", b"a" * 100)
    with store.open("a", "file") as held:
        for folder in "bcd":
            publish(store, folder, b"x" * 100)
        assert held.read_bytes() == b"a" * 100
    assert len(list((tmp_path / "cache").iterdir())) == 2
    assert read(store, "a") == b"a" * 100


def test_deleting_a_folder_spares_one_whose_name_starts_alike(url, tmp_path):
    store = BucketStore(url, tmp_path / "one", 2**20)
    publish(store, "a", b"1")
    publish(store, "ab", b"2")
    store.delete("a")
    assert read(BucketStore(url, tmp_path / "other", 2**20), "ab") == b"2"
    with pytest.raises(CoveyError, match="no longer holds"):
        read(store, "a")


def test_a_bucket_that_does_not_exist_is_not_taken_for_a_lost_file(url, tmp_path):
    store = BucketStore("s3://absent/covey", tmp_path, 2**20)
    for call in (
        store.check,
        lambda: read(store, "a"),
        lambda: publish(store, "a", b""),
    ):
        with refused("storage_unavailable", "bucket .* does not exist"):
            call()


def test_a_profile_gives_keys_and_endpoint_and_faults_are_named(
    s3, url, tmp_path, monkeypatch
):
    session, profiles = botocore.session.get_session(), {}
    iam = session.create_client("iam", "us-east-1", endpoint_url=s3.url)
    for user in ("allowed", "denied"):
        iam.create_user(UserName=user)
        key = iam.create_access_key(UserName=user)["AccessKey"]
        profiles[user] = (key["AccessKeyId"], key["SecretAccessKey"])
    everything = {"Effect": "Allow", "Action": "s3:*", "Resource": "*"}
    policy = json.dumps({"Version": "2012-10-17", "Statement": [everything]})
    iam.put_user_policy(UserName="allowed", PolicyName="s3", PolicyDocument=policy)
    profiles["mistyped"] = (profiles["allowed"][0], "another secret")
    profiles["unknown"] = ("AKIAUNKNOWN", "a secret")
    (tmp_path / "credentials").write_text(
        "".join(
            f"[{name}]\naws_access_key_id={key}\naws_secret_access_key={secret}\n"
            for name, (key, secret) in profiles.items()
        )
    )
    (tmp_path / "config").write_text(
        "".join(
            f"[profile {name}]\nendpoint_url={s3.url}\nregion=us-east-1\n"
            for name in (*profiles, "keyless")
        )
    )
    for name in s3.environment.keys() - {"AWS_EC2_METADATA_DISABLED"}:
        monkeypatch.delenv(name)

    def store_as(profile):
        monkeypatch.setenv("AWS_PROFILE", profile)
        return BucketStore(url, tmp_path, cache_bytes=0)

    with s3.checking_signatures():
        publish(store := store_as("allowed"), "a", b"signed")
        assert read(store, "a") == b"signed"
        for profile, cause in {
            "mistyped": "refused the server's AWS credentials",
            "unknown": "refused the server's AWS credentials",
            "denied": "denies",
            "keyless": "no AWS credentials",
            "absent": "AWS_PROFILE",
        }.items():
            with refused("storage_unavailable", cause):
                read(store_as(profile), "a")


def test_a_silent_store_gives_503_within_seconds_and_heals(s3, site):
    one, other = site.clients()
    with one, other, ThreadPoolExecutor(60) as callers:
        rows = f"/v1/datasets/{steps.upload(one)['id']}/rows"
        with s3.frozen():
            started = time.monotonic()
            for answer in callers.map(other.get, [rows, "/readyz"] * 30):
                assert "does not answer" in steps.problem(answer, 503)
            file = {"file": ("t.csv", steps.customers())}
            steps.problem(other.post("/v1/datasets", files=file), 503)
            assert time.monotonic() - started < 20
        eventually(lambda: other.get(rows).is_success)


def test_a_transfer_that_stalls_is_given_up(url, relay, tmp_path):
    store = BucketStore(url, tmp_path, cache_bytes=0)
    publish(store, "a", LARGE)
    for transfer in (lambda: read(store, "a"), lambda: publish(store, "b", LARGE)):
        relay.allowance, started = 2**20, time.monotonic()
        with refused("storage_unavailable", "does not answer"):
            transfer()
        assert time.monotonic() - started < 3 * SILENCE_S
        relay.allowance = math.inf
        eventually(lambda: is_reachable(store))


def test_an_upload_that_crawls_is_neither_given_up_nor_swept(url, relay, install):
    app = install(storage_url=url)
    # Shorter than the settings allow, so that the upload outlasts its reservation.
    app.settings.job_lease_s = 0.5
    relay.bytes_per_s = len(content := LARGE[: 15 * 2**20]) / (2 * SILENCE_S)
    with app.store.scratch.folder() as draft, ThreadPoolExecutor(1) as pool:
        (draft / "file").write_bytes(content)
        upload = pool.submit(app.backend.publish, draft, "slow")
        eventually(lambda: app.backend.sweep() or upload.done())
        upload.result()
    with app.database.writing() as connection:
        folders.mark_owned(connection, "slow")
    relay.bytes_per_s = math.inf
    assert read(BucketStore(url, app.settings.data_dir / "other", 0), "slow") == content


def test_a_silent_store_does_not_hold_up_the_maintenance(s3, url, install):
    app = install(storage_url=url)
    with app.database.writing() as connection:
        folders.mark_orphaned(connection, "left")
    publish(app.store, "left", b"behind")
    with s3.frozen():
        started = time.monotonic()
        app.backend.sweep()
        assert time.monotonic() - started < 5
    eventually(lambda: not list(app.settings.data_dir.glob("cache/*")))
    eventually(lambda: not app.backend._deleting.locked())
