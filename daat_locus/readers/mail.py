"""E-mail, with its attachments."""

import email
import email.policy
import mailbox
import mimetypes
from contextlib import closing
from email.message import EmailMessage
from pathlib import Path

from daat_locus.readers.document import Document, Options
from daat_locus.readers.documents import open_enclosed
from daat_locus.readers.pages import text_of

# "Date" alone is easily taken for the date of what the mail is about.
HEADERS = {"From": "From", "To": "To", "Cc": "Cc", "Date": "Sent on", "Subject": "Subject"}
MOST_MAILS = 2000


def read(path: Path, options: Options) -> Document:
    return _read(path.read_bytes(), options)


def read_box(path: Path, options: Options) -> Document:
    document = Document()
    with closing(mailbox.mbox(path, create=False)) as box:
        for key in box.keys()[-MOST_MAILS:]:
            document.include(f"mail {int(key) + 1}", _read(box.get_bytes(key), options))
        document.omitted += [f"the oldest {len(box) - MOST_MAILS} mails"] * (len(box) > MOST_MAILS)
    return document


def _read(data: bytes, options: Options) -> Document:
    message = email.message_from_bytes(data, policy=email.policy.default)
    lines = [f"{label}: {message[name]}" for name, label in HEADERS.items() if message[name]]
    if body := message.get_body(("plain", "html")):
        lines.append(text_of(body.get_content()) if body.get_content_subtype() == "html" else body.get_content())
    document = Document([("", "\n".join(lines).replace("\r\n", "\n"))])
    for part in _attachments(message):
        is_mail = part.get_content_maintype() == "message"
        name = (
            part.get_filename() or f"unnamed{'.eml' if is_mail else mimetypes.guess_extension(part.get_content_type())}"
        )
        content = part.get_content().as_bytes() if is_mail else part.get_payload(decode=True)
        if isinstance(content, bytes):
            document.include(f"attachment {name}", open_enclosed(name, content, options))
    return document


def _attachments(message: EmailMessage) -> list[EmailMessage]:
    if message.get_content_maintype() != "multipart":
        is_body = message.get_content_type() in ("text/plain", "text/html") and not message.is_attachment()
        return [] if is_body else [message]
    return [found for part in message.iter_parts() if isinstance(part, EmailMessage) for found in _attachments(part)]
