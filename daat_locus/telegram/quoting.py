"""Parts a message into what its sender wrote and what they only passed on."""

from collections.abc import Sequence

from telegram import Message, MessageEntity

from daat_locus.search.index import words

QUOTES = (MessageEntity.BLOCKQUOTE, MessageEntity.EXPANDABLE_BLOCKQUOTE)


def own_and_quoted(message: Message, last_answer: str) -> tuple[str, str]:
    """`last_answer` is what the conversation ends with, so a reply to that needs no quotation."""
    own, inside = _parted(message.text or message.caption or "", message.entities or message.caption_entities)
    if message.forward_origin or message.via_bot:
        return "", _whole(message)
    earlier = message.reply_to_message
    replied = message.quote.text if message.quote else _whole(earlier) if earlier else ""
    if earlier and earlier.from_user and earlier.from_user.is_bot and set(words(replied)) <= set(words(last_answer)):
        replied = ""
    return own, "\n".join([replied, *inside]).strip()


def _whole(message: Message) -> str:
    links = [each for each in message.entities or message.caption_entities if each.type not in QUOTES]
    return _parted(message.text or message.caption or "", links)[0]


def _parted(text: str, entities: Sequence[MessageEntity]) -> tuple[str, list[str]]:
    """The text outside its quotations, and those. The address behind some words follows them."""
    units = text.encode("utf-16-le")  # Telegram counts in these
    links = [(each.offset + each.length, each.url) for each in entities if each.type == MessageEntity.TEXT_LINK]

    def between(start: int, end: int) -> str:
        parts = []
        for place, url in [*sorted(link for link in links if start < link[0] <= end), (end, "")]:
            parts += [units[2 * start : 2 * place].decode("utf-16-le", "replace"), f" ({url})" * bool(url)]
            start = place
        return "".join(parts)

    own, quoted, position = "", [], 0
    for entity in sorted((each for each in entities if each.type in QUOTES), key=lambda each: each.offset):
        own, position = own + between(position, entity.offset), entity.offset + entity.length
        quoted.append(between(entity.offset, position))
    return (own + between(position, len(units) // 2)).strip(), quoted
