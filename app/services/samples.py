"""The tables that ship with scikit-learn."""

from pathlib import Path
from typing import Literal

import pyarrow as pa
import pyarrow.parquet as pq

SampleName = Literal["breast_cancer", "wine", "diabetes"]


def write_sample(name: SampleName, destination: Path) -> None:
    """Write the sample as Parquet, with what is to be predicted in `target`."""
    # Imported here, since nothing else that serves requests needs scikit-learn.
    from sklearn import datasets

    if name == "diabetes":
        sample = datasets.load_diabetes(scaled=False)
        target = sample.target
    else:
        sample = getattr(datasets, f"load_{name}")()
        target = sample.target_names[sample.target]
    columns = dict(zip(map(str, sample.feature_names), sample.data.T, strict=True))
    pq.write_table(pa.table({**columns, "target": target}), destination)
