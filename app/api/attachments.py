"""Names the file that a response is saved as."""

from urllib.parse import quote


def attachment(id: str, name: str, suffix: str) -> dict[str, str]:
    """`name` is the user's own text. Clients that take only ASCII get the id."""
    filename = quote(f"{name}.{suffix}", safe="")
    disposition = f"attachment; filename={id}.{suffix}; filename*=UTF-8''{filename}"
    return {"Content-Disposition": disposition}
