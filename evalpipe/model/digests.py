"""Digests of settings."""

import hashlib
import json


def digest_of(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def short_digest(value: object) -> str:
    return f"#{digest_of(value)[:8]}"
