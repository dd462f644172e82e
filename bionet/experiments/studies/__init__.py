"""Studies: sweeps, tables and figures, described in a YAML file. The papers' own lie here."""
