"""The Map page: a canvas that shows photos, and the views that are drawn on it."""
