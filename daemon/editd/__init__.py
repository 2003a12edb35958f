"""The editd daemon. docs/internals/architecture.md maps its layers."""
