"""Sending a file's bytes to a server, with no name that tells their format."""


def try_upload(covey, content):
    return covey.post("/v1/datasets", files={"file": ("upload", content)})


def train_tree(covey, content):
    """A model of the column `y`."""
    dataset = covey.upload(content, "upload")
    return covey.train(dataset, "y", {"type": "tree"}, validation={"method": "none"})


def send_file(covey, model, content):
    headers = {"Content-Type": "application/octet-stream"}
    return covey.post(
        f"/v1/models/{model['id']}/predict", content=content, headers=headers
    )
