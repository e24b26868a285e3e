"""Finds what went wrong in recorded episodes, and what it cost. docs/analysis.md says how each is measured."""

from bw_gym.analysis.defect import Defect
from bw_gym.analysis.diagnosis import diagnose

__all__ = ["Defect", "diagnose"]
