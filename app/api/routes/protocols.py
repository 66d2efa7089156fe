"""Routes: protocols."""

from app.api.access import guarded_router

router = guarded_router("protocols")
