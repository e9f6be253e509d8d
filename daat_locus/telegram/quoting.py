"""Parts a message into what its sender wrote and what they only passed on."""

from telegram import Message, MessageEntity

QUOTES = (MessageEntity.BLOCKQUOTE, MessageEntity.EXPANDABLE_BLOCKQUOTE)


def own_and_quoted(message: Message, bot_id: int) -> tuple[str, str]:
    text = message.text or message.caption or ""
    if message.forward_origin or message.via_bot:
        return "", text.strip()
    quoted = []
    if (earlier := message.reply_to_message) and not (earlier.from_user and earlier.from_user.id == bot_id):
        quoted.append(message.quote.text if message.quote else earlier.text or earlier.caption or "")
    elif message.quote and not earlier:
        quoted.append(message.quote.text)
    # Telegram counts in UTF-16 units.
    units, own, position = text.encode("utf-16-le"), b"", 0
    for entity in sorted(message.entities or message.caption_entities, key=lambda entity: entity.offset):
        if entity.type in QUOTES:
            start, end = 2 * entity.offset, 2 * (entity.offset + entity.length)
            own, position = own + units[position:start], end
            quoted.append(units[start:end].decode("utf-16-le", "replace"))
    return (own + units[position:]).decode("utf-16-le", "replace").strip(), "\n".join(quoted).strip()
