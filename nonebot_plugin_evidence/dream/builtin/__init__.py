"""The updater for groups without a model."""
