"""Remarks for a person who is waiting. They go to the `kcomplex` logger, at level INFO."""

import functools
import logging

LOGGER = logging.getLogger("kcomplex")


@functools.cache
def notify_once(message: str) -> None:
    """Log `message`, unless this process already has."""
    LOGGER.info(message)
