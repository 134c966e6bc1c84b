"""Requests as scripts really send them."""

from benchmarks import made_up


def test_an_empty_parameter_counts_as_absent_when_reading(filled, client_for):
    client = client_for(filled.store)
    assert client.get("/api/v1/search?q=&kind=&size=&sort=&cursor=").json()["total"] == 24
    assert client.get("/api/v1/clusters?kind=").json()["clusters"]
    assert client.delete("/api/v1/alerts?older_than=2000-01-01&dry_run").status_code == 400


def test_a_form_is_not_stored_as_a_report_but_a_file_called_a_form_is(store, client_for):
    client, path = client_for(store), "/api/v1/ingest?analyze=false"
    assert "Send JSON" in client.post(path, data={"source": "lab", "text": "Conti is back"}).text
    as_curl = {"content-type": "application/x-www-form-urlencoded"}
    assert client.post(path, content=made_up.alerts(2), headers=as_curl).json()["added"] == 2


def test_json_is_read_whatever_its_content_type_and_mistakes_are_named(store, client_for):
    client = client_for(store)
    for headers in ({}, {"content-type": "application/x-www-form-urlencoded"}):
        assert client.post("/api/v1/tokens", content='{"name": "ana"}', headers=headers).status_code == 201
    assert "not valid JSON" in client.post("/api/v1/tokens", data={"name": "ana"}).text
    assert client.get("/api/v1/triage?status=odd").json()["error"]["message"].startswith("status:")
