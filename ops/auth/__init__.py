"""Who may do what on the desk and the API. Only what is listed as open needs no credentials."""

from ops.auth.dependencies import Admin, Agent, Viewer

__all__ = ["Admin", "Agent", "Viewer"]
