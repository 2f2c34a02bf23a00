"""Other tools' result files as judgments.

An importer turns one tool's file into rows, `formats` chooses the importer, `collecting` makes one side's
measurements of the rows, and `pairing` joins the two sides.
"""
