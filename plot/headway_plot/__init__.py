"""Figures, tables and reports from Headway's results. Reads results; never launches."""
