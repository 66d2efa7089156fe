"""Names the file that a response is saved as."""

import re
from urllib.parse import quote


def attachment(id: str, name: str, suffix: str) -> dict[str, str]:
    """`name` is the user's own text. Unless it is plain, ASCII clients get the id."""
    plain = name if re.fullmatch(r"\w[\w.-]*", name, re.ASCII) else id
    filename = quote(f"{name}.{suffix}", safe="")
    disposition = f"attachment; filename={plain}.{suffix}; filename*=UTF-8''{filename}"
    return {"Content-Disposition": disposition}
