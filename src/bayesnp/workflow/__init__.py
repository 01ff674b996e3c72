"""What every fitted model offers: a summary, draws by name, new data and ArviZ."""

from bayesnp.workflow.summary import Summary

__all__ = ["Summary"]
