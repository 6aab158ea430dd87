"""Matplotlib plots. Each function draws on the given axes, or on new ones, and returns them."""

from .classes import plot_ap, plot_classes
from .lines import plot_f1, plot_froc, plot_pr, plot_roc

__all__ = ["plot_ap", "plot_classes", "plot_f1", "plot_froc", "plot_pr", "plot_roc"]
