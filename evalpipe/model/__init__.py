"""The results record, errors, findings and wording. It imports nothing else of the package."""
