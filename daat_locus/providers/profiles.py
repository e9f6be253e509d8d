"""A model's limits, from its settings and its window."""

from daat_locus.config.settings import ModelSettings
from daat_locus.core.model import Profile


def profile_of(key: str, settings: ModelSettings, window: int, small: bool, local: bool) -> Profile:
    usable = window * settings.effective_context_window_percent // 100
    return Profile(
        key=key,
        context_tokens=usable,
        max_completion_tokens=settings.max_completion_tokens,
        tool_output_max_tokens=min(settings.tool_output_max_tokens, window // 4),
        compact_at_tokens=min(usable, window * 9 // 10, settings.auto_compact_token_limit or usable),
        small=small if settings.small is None else settings.small,
        local=local,
    )
