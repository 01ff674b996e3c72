"""Binary matrix factorisation, with an Indian buffet on rows and on columns."""
