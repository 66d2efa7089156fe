"""`covey backup` under load, and `covey restore` into the other kind of database."""

from contextlib import closing

from benchmarks.endurance import ROW, Load
from benchmarks.harness import Server
from benchmarks.watching import eventually
from tests.support import steps


def test_a_backup_under_load_restores_whole(database_url, postgres, tmp_path):
    backup = str(tmp_path / "backup.zip")
    with Server(database_url=database_url, workers=1) as server:
        load, key = Load(server, seed=1), server.key
        with load.running():
            eventually(lambda: load.answers)
            answers, datasets = dict(load.answers), set(load.datasets)
            done = server.run("backup", backup)
        assert (done.returncode, load.errors) == (0, [])
        assert "already" in server.run("restore", backup).stderr.lower()

    other = None if database_url else postgres.new_database()
    with closing(Server(database_url=other, workers=1)) as restored:
        assert restored.run("restore", backup).returncode == 0
        restored.start()
        with restored.client(key) as covey:
            listed = steps.listed(covey, "datasets")
            assert datasets <= {dataset["id"] for dataset in listed}
            assert all(len(covey.rows(dataset, 1000)) == 1000 for dataset in listed)
            for id, answer in answers.items():
                assert covey.predict(id, [ROW]) == answer
            jobs = steps.listed(covey, "jobs")
            assert all(
                covey.predict(covey.finish(job)["model_id"], [ROW]) for job in jobs
            )
