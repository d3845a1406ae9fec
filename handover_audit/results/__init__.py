"""The results schema, and how it is built from probe records."""
