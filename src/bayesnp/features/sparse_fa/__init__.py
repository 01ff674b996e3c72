"""Factor analysis whose loadings have an Indian buffet prior."""
