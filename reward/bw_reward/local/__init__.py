"""The local judge: it measures a scene against a task's checks and hidden target, and calls no model."""
