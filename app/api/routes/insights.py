"""Routes: insights."""

from app.api.access import guarded_router

router = guarded_router("insights")
