"""The linear model of coregionalisation."""
