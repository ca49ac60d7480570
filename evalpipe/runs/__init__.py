"""Config, sources, checks, evidence, metrics, record: the line that every evaluation follows."""
