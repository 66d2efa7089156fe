"""What is known of a file's kind before it is opened."""

from pydantic import BaseModel

from app.tabular.options import ReadOptions


class EarlierFile(BaseModel, frozen=True):
    """How a model's training file was read, or the dataset that `like` names.

    Unlike options, this only settles what a new file leaves open.
    """

    options: ReadOptions = ReadOptions()
    columns: tuple[str, ...] = ()  # all of them, in the file's order
    required: tuple[str, ...] = ()  # those that the new file must have
    target: str | None = None


NO_EARLIER_FILE = EarlierFile()
