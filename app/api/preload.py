"""What the fork server imports, once, so that each child process starts with it."""

import gc
from importlib import import_module

from app.runtime.interpreter import tune_for_requests

gc.disable()  # Imports make many objects and no garbage.
import_module("app.api.application")
tune_for_requests()
