"""Logs a bug without the exception's message, which may quote a user's file."""

import logging
import traceback

log = logging.getLogger(__name__)


def log_failure(what: str, error: BaseException) -> None:
    place = "".join(traceback.format_tb(error.__traceback__))
    log.error("%s failed with %s. Traceback:\n%s", what, type(error).__name__, place)
