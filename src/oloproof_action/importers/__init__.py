"""Other tools' result files as judgments: `formats` reads one side's file, and `pairing` joins the two."""
