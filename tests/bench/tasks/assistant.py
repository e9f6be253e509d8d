"""The pages, notes and schedules around a task, and the checks on them."""

import re
import shutil
import sys
from datetime import UTC, datetime

from daat_locus.schedules.store import Schedule

MCP = {"mcp": {"time": {"command": sys.executable, "args": ["-m", "mcp_server_time"], "read_only": ["*"]}}}
PAGES = {
    "/pool": ("Orrin Lido", "The lido opens at 06:45 on weekdays.", "An adult swim costs 5.80 pounds."),
    "/ferry": ("Skellan ferry", "The last ferry leaves Skellan at 21:35.", "Bicycles travel free of charge."),
    "/kettle": (
        "Brindle K2 kettle",
        "The Brindle K2 holds 1.7 litres.",
        "It costs 34 euros and has a 3 year warranty.",
    ),
    "/toaster": ("Marlo T4 toaster", "The Marlo T4 has four slots.", "It costs 52 euros."),
    "/quillon": (
        "Quillon releases",
        "The latest version of Quillon is 8.3.",
        "It was released by the Tarn Foundation.",
    ),
    "/cup": ("Harwick Cup result", "Dunmere Rovers won the Harwick Cup final.", "The score was 3 to 1."),
    "/weather": ("Weather in Valdor", "Valdor has fog today, with a high of 14 degrees."),
    "/museum": ("Pellam Museum", "The Pellam Museum is closed on Tuesdays.", "Its new show is called Salt Roads."),
}


def prepare(daemon, task, folder):
    shutil.rmtree(daemon.home / "notes", ignore_errors=True)
    for schedule in daemon.get("/api/schedules")["schedules"]:
        daemon.http.delete(f"/api/schedules/{schedule['id']}")
    for title, text in task.get("notes", {}).items():
        daemon.post_empty("/api/notes", title=title, text=text)
    for text in task.get("elsewhere", []):
        daemon.say(daemon.session(folder), text, approve_all=True)


def faults(daemon, task):
    notes = {title: daemon.get(f"/api/notes/{title}")["text"] for title in daemon.get("/api/notes")["notes"]}
    text = "".join(f"# {title}\n{body}" for title, body in notes.items())
    found = [f"notes lack /{p}/" for p in task.get("noted", []) if not re.search(p, text, re.I | re.S)]
    found += [f"notes have /{p}/" for p in task.get("not_noted", []) if re.search(p, text, re.I)]
    if not {"noted", "not_noted", "elsewhere"} & task.keys() and notes != task.get("notes", {}):
        found.append("the notes were damaged")
    schedules = [_described(each) for each in daemon.get("/api/schedules")["schedules"]]
    wanted = task.get("schedules", [])
    if len(schedules) != len(wanted) or not all(any(re.search(p, each, re.I) for each in schedules) for p in wanted):
        found.append(f"the schedules are {schedules}")
    return found


def _described(schedule):
    due, *later = Schedule(**schedule).timing.firings(14)
    repeat = schedule["seconds"] or (_as_cron(due, later) if later else "once")
    minutes = round((due - datetime.now(UTC)).total_seconds() / 60)
    return f"{schedule['kind']} [{repeat}] +{minutes}m {due:%a %d %b %H:%M} {schedule['text']}"


def _as_cron(due, later):
    weekdays = ",".join(sorted({str(moment.isoweekday()) for moment in later}))
    days = f"{due.day} * *" if (later[0] - due).days > 27 else f"* * {weekdays}"
    return f"{due.minute} {due.hour} {days}".replace("1,2,3,4,5,6,7", "*").replace("1,2,3,4,5", "1-5")
