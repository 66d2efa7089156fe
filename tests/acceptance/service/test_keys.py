import psycopg

from benchmarks.watching import eventually
from tests.support.steps import listed, new_key, problem


def database_text(server):
    if url := server.environment.get("COVEY_DATABASE_URL"):
        with psycopg.connect(url) as connection:
            query = "SELECT schema_to_xml('public', true, false, '')"
            return connection.execute(query).fetchone()[0]
    files = [path for path in server.data_dir.glob("covey.db*") if path.is_file()]
    return "".join(path.read_bytes().decode("latin-1") for path in files)


def test_the_first_key_is_for_its_owner_alone(each_server):
    assert (each_server.data_dir / "api-key").stat().st_mode & 0o777 == 0o600
    assert "api-key" in each_server.log
    assert each_server.url in each_server.log


def test_a_key_is_shown_once_and_neither_stored_nor_logged(each_server, each_covey):
    request = {
        "json": {"name": "a", "role": "read"},
        "headers": {"Idempotency-Key": "a"},
    }
    key = each_covey.post("/v1/keys", **request).json()
    with each_server.client(key["key"]) as reader:
        assert listed(reader, "jobs") == []
        problem(reader.post("/v1/jobs"), 403, "forbidden")
    assert each_covey.post("/v1/keys", **request).json() == key | {"key": None}

    shown, kept = each_covey.get("/v1/keys").text, database_text(each_server)
    assert key["id"] in shown
    assert key["id"] in kept
    for secret in (key["key"], each_server.key):
        assert secret not in shown + kept + each_server.log


def test_a_revoked_key_stops_working_at_once(each_server, each_covey):
    key = new_key(each_covey, "read")
    with each_server.client(key["key"]) as reader:
        assert reader.get("/v1/jobs").status_code == 200
        each_covey.call("DELETE", f"/v1/keys/{key['id']}")
        refusal = reader.get("/v1/jobs")
    problem(refusal, 401, "invalid_key")
    assert refusal.headers["www-authenticate"] == "Bearer"
    assert key["id"] not in each_covey.get("/v1/keys").text


def test_a_workspaces_admin_cannot_leave_it(each_covey):
    body = {"name": "x", "role": "admin", "workspace": "default"}
    problem(each_covey.post("/v1/keys", json=body), 403, "forbidden")
    assert len({key["workspace"] for key in listed(each_covey, "keys")}) == 1


def test_keys_are_managed_from_the_command_line(each_server):
    made = each_server.run("keys", "create", "--role", "read", "--name", "by hand")
    with each_server.client(made.stdout.strip()) as reader:
        assert reader.get("/v1/jobs").status_code == 200
        lines = each_server.run("keys", "list").stdout.splitlines()
        (key_id,) = (line.split()[0] for line in lines if "by hand" in line)
        assert each_server.run("keys", "revoke", key_id).returncode == 0
        eventually(lambda: reader.get("/v1/jobs").status_code == 401, seconds=2)


def test_listing_keys_in_a_mistyped_folder_makes_nothing(server, tmp_path):
    listing = server.run("keys", "list", "--data-dir", str(tmp_path / "typo"))
    assert listing.returncode == 1
    assert "holds no database" in listing.stderr
    assert not list(tmp_path.iterdir())
