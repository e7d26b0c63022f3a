"""Spreadsheets and Word documents. formats.py imports each writer, and its library, only when it is used."""
