"""Everything that knows an older stored format: a file for each kind, keyed by version. Reading rewrites no file."""
