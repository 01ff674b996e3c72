"""From a prior and a likelihood to a posterior and an evidence."""
