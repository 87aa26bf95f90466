"""The back ends. Nothing outside this package knows one from another but by `base.Backend`."""
