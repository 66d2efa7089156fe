"""The payloads, results and messages that pass between service and workers."""
