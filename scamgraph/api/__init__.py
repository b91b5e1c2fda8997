"""The Python API: `Workspace`, and what it hands out."""
