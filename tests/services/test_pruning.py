"""What a prune deletes, and what it keeps."""

from app.services import backend, pruning
from app.services.job_requests import BatchPredictionRequest
from app.services.pruning import PruneRequest, Pruning
from benchmarks.watching import eventually
from tests.support.installation import EVERYTHING, WORKSPACE


def prune(app, days=0, **fields):
    request = PruneRequest(older_than_days=days, **fields)
    pruned = Pruning(app.backend, WORKSPACE, "tests").prune(request)
    eventually(lambda: not app.backend._deleting.locked())  # The files have gone too.
    return pruned


def ids(things):
    return [each.id for each in things]


def models_of(app):
    return app.models.page(WORKSPACE, EVERYTHING, name=None, dataset_id=None).items


def test_a_prune_deletes_what_its_dry_run_lists_and_nothing_needed(each_app):
    app = each_app
    jobs = [app.run(app.submit(dataset_id=app.upload().id)) for _ in range(6)]
    long_ago, previous, serving, tried, in_use, unused = jobs
    for job in (long_ago, previous, serving):
        app.set_alias(job.model_id)
    app.set_alias(tried.model_id, shadow=True)
    strangers = app.train("other")
    app.cancel(cancelled := app.submit(dataset_id=serving.dataset_id))
    spare, awaited = app.upload(), app.upload()
    batch = BatchPredictionRequest(dataset_id=awaited.id)
    app.submissions.predict_batch(WORKSPACE, in_use.model_id, batch, None)

    young = prune(app, 1, dry_run=False)
    assert young.models + young.datasets + young.jobs == []
    listed, folders = prune(app), app.folders()
    assert ids(listed.models) == [long_ago.model_id, unused.model_id]
    assert ids(listed.datasets) == [long_ago.dataset_id, unused.dataset_id, spare.id]
    assert ids(listed.jobs) == ids([long_ago, unused, cancelled])
    assert ids(prune(app, keep_latest=True).jobs) == ids([long_ago, cancelled])
    assert len(models_of(app)) == 6

    assert prune(app, dry_run=False) == listed.model_copy(update={"dry_run": False})
    assert [model.version for model in models_of(app)] == [5, 4, 3, 2]
    assert prune(app) == young.model_copy(update={"dry_run": True})
    assert len(app.folders()) == len(folders) - 5
    told = [event.type for event in app.events()[-5:]]
    assert told == ["model.deleted"] * 2 + ["dataset.deleted"] * 3
    assert app.models.get("other", strangers.id) == strangers


def test_a_limited_prune_keeps_what_the_remaining_models_need(app, monkeypatch):
    monkeypatch.setattr(pruning, "MAX_PRUNED", 1)
    app.train(), app.train()
    for more, datasets in ((True, 0), (False, 1)):
        listed = prune(app)
        assert (listed.more, len(listed.datasets)) == (more, datasets)
        assert prune(app, dry_run=False) == listed.model_copy(update={"dry_run": False})


def test_a_version_that_is_promoted_during_a_prune_stays(app, monkeypatch):
    first, second = app.train(), app.train()
    monkeypatch.setattr(backend, "_BATCH_S", 0)
    monkeypatch.setattr(backend, "sleep", lambda _: app.set_alias(second.id))
    pruned = prune(app, dry_run=False)
    assert (ids(pruned.models), pruned.datasets) == ([first.id], [])
    assert len(pruned.jobs) == 1


def test_a_prune_goes_on_over_several_transactions(each_app, monkeypatch):
    monkeypatch.setattr(backend, "_BATCH_ROWS", 4)
    model = each_app.train()
    copies = each_app.copies(model, 10)
    each_app.set_alias(model.id)
    assert ids(prune(each_app, dry_run=False).models) == ids(copies)
    assert ids(models_of(each_app)) == [model.id]
