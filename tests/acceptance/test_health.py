def test_probes_need_no_key(each_server):
    with each_server.client("not a key") as anyone:
        assert anyone.get("/healthz").json() == {"status": "ok"}
        assert anyone.get("/readyz").json() == {"status": "ok"}
        assert anyone.get("/v1/models").status_code == 401
