"""Telegram's Bot API on loopback, with its limits and its failures."""

import itertools
import json
import threading
import time

from tests.outside import Reply, Service
from tests.process import until

TOKEN = "4242:secret-of-the-bot"


def refusal(status, description, **parameters):
    return Reply({"ok": False, "error_code": status, "description": description, "parameters": parameters}, status)


def units(text):
    return len(text.encode("utf-16-le")) // 2


class BotApi(Service):
    def __init__(self):
        super().__init__(self._respond)
        self.updates, self.messages, self.documents, self.files = [], {}, [], {}
        self.faults = {}
        """By method: the replies to give first."""
        self.calls = []
        self.confirms = True
        self._ids, self._arrived = itertools.count(1), threading.Condition()

    def config(self):
        return {"telegram": {"bot_token": TOKEN, "api_url": self.url, "poll_timeout_secs": 1}}

    def write(self, user, text=None, chat=None, **fields):
        self._push(message=self._message(chat or user, **{"from": self._user(user), "text": text}, **fields))

    def edit(self, user, text):
        self._push(edited_message=self._message(user, **{"from": self._user(user), "text": text}))

    def press(self, user, message, label):
        data = next(b["callback_data"] for b in message["reply_markup"]["inline_keyboard"][0] if b["text"] == label)
        about = self._message(int(message["chat_id"])) | {"message_id": message["id"]}
        self._push(
            callback_query={"id": "1", "from": self._user(user), "chat_instance": "1", "data": data, "message": about}
        )

    def sent(self, chat):
        return [message for message in list(self.messages.values()) if int(message["chat_id"]) == chat]

    def wait_for(self, chat, text, seconds=30):
        return until(lambda: [message for message in self.sent(chat) if text in message["text"]], seconds)[-1]

    def _user(self, user):
        return {"id": user, "is_bot": False, "first_name": f"<b>User {user}"}

    def _message(self, chat, **fields):
        about = {"id": chat, "type": "private" if chat > 0 else "supergroup"}
        return {"message_id": next(self._ids), "date": int(time.time()), "chat": about, **fields}

    def _push(self, **update):
        with self._arrived:
            self.updates.append({"update_id": next(self._ids), **update})
            self._arrived.notify_all()

    def _respond(self, request):
        method, body = request.path.rpartition("/")[2], request.body
        if request.path.startswith("/file/"):
            return self.files[method]
        if not request.path.startswith(f"/bot{TOKEN}/"):
            return refusal(401, "Unauthorized")
        self.calls.append((method, time.monotonic()))
        if self.faults.get(method):
            return self.faults[method].pop(0)
        result = getattr(self, f"_{method}", lambda _: True)(body)
        return result if isinstance(result, Reply) else {"ok": True, "result": result}

    def _getMe(self, _):
        return {"id": 4242, "is_bot": True, "first_name": "Bot", "username": "home_bot"}

    def _getUpdates(self, body):
        def fresh():
            return [update for update in self.updates if update["update_id"] >= int(body.get("offset", 0))]

        with self._arrived:
            self.updates = fresh() if self.confirms else self.updates
            self._arrived.wait_for(fresh, float(body.get("timeout", 0)))
            return fresh()

    def _getFile(self, body):
        return {"file_id": body["file_id"], "file_unique_id": "u", "file_path": body["file_id"]}

    def _sendDocument(self, body):
        self.documents.append(body["multipart"])
        return self._message(1)

    def _sendMessage(self, body):
        body = body | {name: json.loads(body.get(name, "[]")) for name in ("entities", "reply_markup")}
        if not 0 < units(body["text"].strip()) <= 4096:
            return refusal(400, "Bad Request: message is too long")
        if any(entity["offset"] + entity["length"] > units(body["text"]) for entity in body["entities"]):
            return refusal(400, "Bad Request: can't parse entities")
        number = int(body.get("message_id") or next(self._ids))
        self.messages[number] = body | {"id": number}
        return self._message(int(body["chat_id"])) | {"message_id": number}

    _editMessageText = _sendMessage
