"""Rules that need no arrays: dtypes, shapes, layouts, devices, settings, errors and threads."""
