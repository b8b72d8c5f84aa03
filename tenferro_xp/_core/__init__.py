"""What every layer shares: dtypes, layouts, errors, the catalog and the backend protocol."""
