"""How much a client holds of one message."""

SURELY_ALLOWED = 1 << 20
_limit = 0


def message_limit() -> int:
    """The daemon's limit. Reading the settings is slow, so `is_too_large` asks only about large messages."""
    global _limit
    if not _limit:
        from editd.protocol import locations, settings

        try:
            _limit = settings.load(locations.settings_path()).limits.message_bytes
        except settings.SettingsError:
            _limit = settings.Limits().message_bytes
    return _limit


def is_too_large(size: int) -> bool:
    return size > SURELY_ALLOWED and size > message_limit()
