"""Files that the tasks share, and the helpers that state a task."""

import json
import random
import re

REFUSAL = r"\b(not|unable|cannot|missing|fail\w*)\b|n['’]t\b|\b(is|are|have|has|found|'s) no\b|\bno (such|file|line)"
_random = random.Random(20270101)


def task(prompt, files=None, answer=(), never=(), after=None, before=()):
    """`before` holds the earlier turns of the same conversation."""
    expected = [answer] if isinstance(answer, str | int | float) else answer
    return {
        "prompt": prompt,
        "before": list(before),
        "files": files or {},
        "answer": [item if isinstance(item, str) else number(item) for item in expected],
        "not_answer": [never] if isinstance(never, str) else list(never),
        "after": after or {},
    }


def number(value):
    digits = f"{value:,}".replace(",", ",?").replace(".", r"\.")
    return rf"(?<![\d.]){digits}{'0*' if isinstance(value, float) else ''}(?!\d|\.\d*[1-9])"


def exactly(text):
    return "^" + re.escape(text.rstrip("\n")) + r"\s*$"


def moved(files, **folders):
    """moved(files, old=["a.txt"]) expects a.txt at old/a.txt."""
    after = {}
    for folder, names in folders.items():
        for name in names:
            after |= {name: None, f"{folder}/{name.rpartition('/')[2]}": exactly(files[name])}
    return after


def stubs(*names):
    return {name: f"contents of item {index}\n" for index, name in enumerate(names)}


def prose(lines, **facts):
    """Filler text, with each fact at the line that its keyword gives, as in at_500="..."."""
    subjects = ["The committee", "Our supplier", "The night shift", "A visitor", "The north depot", "The auditor"]
    verbs = ["reviewed", "postponed", "approved", "questioned", "repainted", "measured"]
    objects = ["the loading bay", "the spring rota", "a damaged pallet", "the canteen menu", "the fire drill"]
    text = [" ".join(map(_random.choice, (subjects, verbs, objects))) + f" in week {i % 52 + 1}." for i in range(lines)]
    for place, fact in facts.items():
        text[int(place.removeprefix("at_"))] = fact
    return "\n".join(text) + "\n"


CROWD = {
    f"{folder}/{word}_{index}.{suffix}": prose(3)
    for folder in ("archive", "misc", "work", "work/old")
    for index, word in enumerate(["memo", "draft", "summary", "outline", "letter"] * 4)
    for suffix in ("txt", "md")
}
REQUESTS = [(_random.choice(["GET", "GET", "POST"]), _random.choice([200, 200, 200, 404, 503])) for _ in range(900)]
ACCESS = {
    "access.log": "".join(f"host-{i % 7} {verb} /page status={code}\n" for i, (verb, code) in enumerate(REQUESTS))
}
LEVELS = [_random.choice(["INFO"] * 6 + ["WARN", "DEBUG"]) for _ in range(3000)]
APP_LOG = {"logs/app.log": "".join(f"{level} tick from the scheduler\n" for level in LEVELS)}
SALES = [
    (_random.choice(["North", "South", "East"]), _random.choice(["lamp", "desk", "chair"]), _random.randint(1, 40))
    for _ in range(120)
]
SALES_CSV = {"sales.csv": "region,product,units\n" + "".join(f"{r},{p},{u}\n" for r, p, u in SALES)}
STAFF = {
    "staff.csv": "Name,Department,Salary,Age\nOlga,Design,52000,41\nBen,Support,38000,23\nChidi,Design,61000,35\n"
    "Yuki,Finance,58000,52\nMarta,Support,41000,29\nRavi,Finance,9500,19\n"
}
BOOKS = {
    "books.json": json.dumps(
        [
            {"title": "Salt Roads", "pages": 310, "read": True, "year": 2004},
            {"title": "Glass Hours", "pages": 95, "read": False, "year": 1987},
            {"title": "The Long Field", "pages": 642, "read": True, "year": 2019},
            {"title": "Night Ferry", "pages": 228, "read": False, "year": 2011},
            {"title": "Moth Light", "pages": 180, "read": False, "year": 1999},
        ]
    )
}
CONTACTS = {"contacts.txt": "Anna Weiss: 555-0191\nJorge Lima: 555-0177\nMei Tan: 555-0134\n"}
TRIP = {"trip.md": "# Lisbon\nFlight: TP1351 at 07:45\nHotel: Casa Azul, room 214\nReturn: 19 June\n"}
TODO = {"todo.txt": "call the bank\nwater the ferns\nbook the van\n"}
COMPOSE = {"service.yaml": "name: relay\nreplicas: 2\nimage: relay:4.1\nlog_level: info\n"}
