"""Adapters for trainers and agents. Each module imports its own library, which an extra installs."""
