"""A table as its columns, each by itself or regressed on earlier ones."""
