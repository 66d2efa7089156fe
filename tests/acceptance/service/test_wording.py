"""Mistakes in a request get plain words, at the field that holds them."""

import json

TREE = {"type": "tree"}
SPECS = [
    ({}, "", "'type' is required"),
    ([], "", "Must be an object, in curly brackets"),
    ({"type": "tre"}, "type", "There is no type 'tre'. Did you mean 'tree'?"),
    ({"type": "voting"}, "estimators", "'estimators' is required"),
    ({"type": "voting", "estimators": []}, "estimators", "Cannot be empty"),
    (
        {"type": "voting", "estimators": [TREE, {"type": "auto"}]},
        "estimators.1.type",
        "'auto' can only be the whole spec, and not a member of another",
    ),
    (TREE | {"max_depth": 2.5}, "max_depth", "Must be a whole number"),
    (TREE | {"splitter": "any"}, "splitter", "Must be 'best' or 'random'"),
    ({"type": "bagging", "bootstrap": 3}, "bootstrap", "Must be true or false"),
    ({"type": "xgboost", "subsample": 1.5}, "subsample", "Must be at most 1"),
    (
        {"type": "bagging", "n_estimators": 10**6},
        "n_estimators",
        "Must be at most 10,000",
    ),
    (
        {"type": "mlp", "hidden_layer_sizes": [8, 5000]},
        "hidden_layer_sizes.1",
        "Must be at most 4,096",
    ),
]


def faults(response):
    assert response.status_code == 422
    errors = response.json()["errors"]
    return [(".".join(map(str, each["loc"])), each["msg"]) for each in errors]


def test_a_mistake_in_a_spec_gets_one_plain_message(covey, subtests):
    for spec, place, message in SPECS:
        with subtests.test(json.dumps(spec)):
            response = covey.post("/v1/jobs", json={"dataset_id": "", "spec": spec})
            assert faults(response) == [(f"spec.{place}".rstrip("."), message)]


def test_a_field_of_several_forms_gets_one_message(covey):
    def refusal(weights):
        body = {"dataset_id": "", "class_weight": weights}
        return faults(covey.post("/v1/jobs", json=body))

    forms = "Must be 'balanced', or an object, in curly brackets"
    assert refusal(3) == [("class_weight", forms)]
    assert refusal({"yes": -1}) == [("class_weight.yes", "Must be at least 0")]


def test_every_pattern_is_explained_in_words(covey):
    key = {"name": "k", "role": "read", "workspace": "a b"}
    options = {"options": {"delimiter": "::"}}
    refusals = {
        "An alias starts with": covey.put("/v1/models/m/aliases/1st"),
        "A workspace's name starts with": covey.post("/v1/keys", json=key),
        "A delimiter is one": covey.post("/v1/datasets/ds_0/reread", json=options),
    }
    for words, response in refusals.items():
        ((_, message),) = faults(response)
        assert message.startswith(words)
    # A new pattern needs `explained`, and a line above.
    assert covey.get("/openapi.json").text.count('"pattern":') == len(refusals)
