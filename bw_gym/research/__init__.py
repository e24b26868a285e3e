"""A workbench for reward models: rescoring stored evidence, comparing judges, and preference pairs."""
