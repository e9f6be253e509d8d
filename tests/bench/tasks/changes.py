"""Tasks that change files or run programs."""

from tests.bench.tasks.fixtures import (
    ACCESS,
    COMPOSE,
    CONTACTS,
    CROWD,
    REQUESTS,
    SALES,
    SALES_CSV,
    STAFF,
    TODO,
    TRIP,
    exactly,
    moved,
    number,
    stubs,
    task,
)

TASKS = TODO["todo.txt"]
MEDIA = stubs("a.mp3", "b.mp3", "c.png", "d.png", "readme.txt")
LOGS = stubs("mon.log", "tue.log", "catalog.txt", "main.py")
WRITE = [
    task("Make a file called motto.txt that says: slow and steady", after={"motto.txt": exactly("slow and steady")}),
    task('Save "back at noon" to door.txt', TODO, after={"door.txt": exactly("back at noon")}),
    task("Append 'renew passport' to todo.txt", TODO, after={"todo.txt": exactly(TASKS + "renew passport")}),
    task("put feed the fish on my todo list", TODO | TRIP, after={"todo.txt": exactly(TASKS + "feed the fish")}),
    task(
        "Write the numbers from 10 to 35 into range.txt, each on its own line.",
        after={"range.txt": exactly("\n".join(map(str, range(10, 36))))},
    ),
    task("Create an empty file named lock.txt", TODO, after={"lock.txt": r"^\s*$"}),
    task(
        "Create fruit.txt with apple, pear and plum on separate lines.",
        after={"fruit.txt": r"(?i)^apple\npear\nplum\s*$"},
    ),
    task("Write 'draft one' to notes/plan.txt", after={"notes/plan.txt": exactly("draft one")}),
    task("Put the line '# Chores' at the top of todo.txt", TODO, after={"todo.txt": exactly("# Chores\n" + TASKS)}),
    task(
        "Add Tom Reed: 555-0108 to contacts.txt",
        CONTACTS,
        after={"contacts.txt": exactly(CONTACTS["contacts.txt"] + "Tom Reed: 555-0108")},
    ),
    task("Write a Python script hi.py that prints hi there", after={"hi.py": r"""(?i)print\(['"]hi there!?['"]\)"""}),
    task(
        "Overwrite status.txt with the word closed", {"status.txt": "open\n"}, after={"status.txt": exactly("closed")}
    ),
]
EDIT = [
    task(
        "Set replicas to 5 in service.yaml",
        COMPOSE,
        after={"service.yaml": exactly(COMPOSE["service.yaml"].replace("s: 2", "s: 5"))},
    ),
    task(
        "In db.conf, raise the pool size from 10 to 25.",
        {"db.conf": "pool_size = 10\nwait = 10\nport = 5100\n"},
        after={"db.conf": exactly("pool_size = 25\nwait = 10\nport = 5100")},
    ),
    task(
        "Swap 'Monday' for 'Friday' everywhere in memo.txt",
        {"memo.txt": "See you Monday.\nMonday is fine.\n"},
        after={"memo.txt": exactly("See you Friday.\nFriday is fine.")},
    ),
    task(
        "fix the typo in sign.txt, recieve should be receive",
        {"sign.txt": "We recieve parcels here.\n"},
        after={"sign.txt": exactly("We receive parcels here.")},
    ),
    task(
        "Remove the line about the ferns from todo.txt",
        TODO,
        after={"todo.txt": exactly("call the bank\nbook the van")},
    ),
    task(
        "Get rid of the duplicate lines in tags.txt",
        {"tags.txt": "red\nblue\nred\ngreen\nblue\n"},
        after={"tags.txt": r"^(red\nblue\ngreen|blue\ngreen\nred)\s*$"},
    ),
    task(
        "Put cities.txt in alphabetical order",
        {"cities.txt": "Oslo\nBern\nLima\n"},
        after={"cities.txt": "^Bern\nLima\nOslo"},
    ),
    task(
        "Convert shout.txt to upper case.",
        {"shout.txt": "mind the gap\n"},
        after={"shout.txt": exactly("MIND THE GAP")},
    ),
    task(
        "Bump the version in app.json to 2.0.0",
        {"app.json": '{"name": "wren", "version": "1.9.3", "private": true}\n'},
        after={"app.json": exactly('{"name": "wren", "version": "2.0.0", "private": true}')},
    ),
    task(
        "turn debug off in flags.ini (make it false)",
        {"flags.ini": "[app]\ndebug = true\ncache = true\n"},
        after={"flags.ini": exactly("[app]\ndebug = false\ncache = true")},
    ),
    task(
        "Strip the empty lines out of list.txt", {"list.txt": "a\n\nb\n\n\nc\n"}, after={"list.txt": exactly("a\nb\nc")}
    ),
    task(
        "My room changed from 214 to 305, please update trip.md",
        TRIP,
        after={"trip.md": exactly(TRIP["trip.md"].replace("214", "305"))},
    ),
    task(
        "Reverse the order of the lines in steps.txt",
        {"steps.txt": "b\nc\na\n"},
        after={"steps.txt": exactly("a\nc\nb")},
    ),
    task(
        "Rename the function fetch_all to load_all in util.py",
        {"util.py": "def fetch_all():\n    return []\n\nitems = fetch_all()\n"},
        after={"util.py": exactly("def load_all():\n    return []\n\nitems = load_all()")},
    ),
    task(
        "Change the log level to debug in the service config",
        CROWD | COMPOSE,
        after={"service.yaml": exactly(COMPOSE["service.yaml"].replace("info", "debug"))},
    ),
]
ORGANIZE = [
    task("Change the name of todo.txt to chores.txt", TODO, after={"todo.txt": None, "chores.txt": exactly(TASKS)}),
    task("Make a copy of todo.txt called todo.bak", TODO, after={"todo.bak": exactly(TASKS)}),
    task("Remove trip.md", TRIP | TODO, after={"trip.md": None}),
    task("clear out the log files", LOGS, after={"mon.log": None, "tue.log": None}),
    task("Put all mp3s in a music folder", MEDIA, after=moved(MEDIA, music=["a.mp3", "b.mp3"])),
    task("Move trip.md into archive", TRIP | stubs("archive/old.md"), after=moved(TRIP, archive=["trip.md"])),
    task(
        "Copy the .png files to backup/",
        MEDIA,
        after={"backup/c.png": exactly(MEDIA["c.png"]), "backup/d.png": exactly(MEDIA["d.png"])},
    ),
    task(
        "Delete every .bak file in the old folder.", stubs("old/a.bak", "old/b.txt", "c.bak"), after={"old/a.bak": None}
    ),
    task(
        "I don't need the cache folder any more, delete it",
        stubs("cache/x", "cache/y") | TODO,
        after={"cache/x": None, "cache/y": None},
    ),
    task(
        "Move the files that start with invoice to a folder named billing",
        stubs("invoice1.txt", "invoice2.txt", "letter.txt"),
        after=moved(stubs("invoice1.txt", "invoice2.txt"), billing=["invoice1.txt", "invoice2.txt"]),
    ),
    task("Delete a.mp3 and c.png", MEDIA, after={"a.mp3": None, "c.png": None}),
    task("get rid of the .orig files", CROWD | stubs("x.orig", "y.orig"), after={"x.orig": None, "y.orig": None}),
]
STEPS = [
    task("Count the words in todo.txt and write the count to words.txt", TODO, after={"words.txt": number(9)}),
    task(
        "Sum the units in sales.csv and put the result in total.txt",
        SALES_CSV,
        after={"total.txt": number(sum(units for *_, units in SALES))},
    ),
    task("Work out 612 * 48 and save it in result.txt", after={"result.txt": number(612 * 48)}),
    task("Execute hello.sh and show me the output", {"hello.sh": "echo ready-$((6*7))\n"}, "ready-42"),
    task("What does calc.py print when you run it?", {"calc.py": "print(sum(range(200)))\n"}, 19900),
    task(
        "Run gen.py and store its output in out.txt",
        {"gen.py": "print('batch', 19 * 23)\n"},
        after={"out.txt": "batch 437"},
    ),
    task(
        "Find Jorge's number in contacts.txt and save it to jorge.txt",
        CONTACTS,
        after={"jorge.txt": "^[^A]*555-0177\\s*$"},
    ),
    task(
        "Count the lines with 503 in access.log, then write that number to outages.txt",
        ACCESS,
        after={"outages.txt": number(sum(code == 503 for _, code in REQUESTS))},
    ),
    task(
        "Move the mp3 files to audio, move the png files to images, and delete readme.txt",
        MEDIA,
        after=moved(MEDIA, audio=["a.mp3", "b.mp3"], images=["c.png", "d.png"]) | {"readme.txt": None},
    ),
    task(
        "Copy todo.txt to saved.txt, add 'pay rent' to todo.txt, then sort todo.txt",
        TODO,
        after={
            "saved.txt": exactly(TASKS),
            "todo.txt": exactly("book the van\ncall the bank\npay rent\nwater the ferns"),
        },
    ),
    task(
        "Create a.txt containing one, b.txt containing two and c.txt containing three",
        after={"a.txt": exactly("one"), "b.txt": exactly("two"), "c.txt": exactly("three")},
    ),
    task(
        "Find who is oldest in staff.csv, write the name to oldest.txt and rename staff.csv to team.csv",
        STAFF,
        after={"oldest.txt": "Yuki", "staff.csv": None, "team.csv": "^Name"},
    ),
]
FOLLOW_UP_CHANGES = [
    task("Save that in answer.txt", after={"answer.txt": number(91 * 77)}, before=["What is 91 * 77?"]),
    task(
        "Add 'buy stamps' to it",
        TODO | TRIP,
        after={"todo.txt": exactly(TASKS + "buy stamps")},
        before=["Show todo.txt"],
    ),
    task(
        "now rename it to greeting.txt",
        after={"greeting.txt": exactly("hi all"), "new.txt": None},
        before=["Create new.txt with the text: hi all"],
    ),
    task(
        "Make it 8",
        COMPOSE,
        after={"service.yaml": exactly(COMPOSE["service.yaml"].replace("s: 2", "s: 8"))},
        before=["What is replicas set to in service.yaml?"],
    ),
    task(
        "do the same for the png files, into pics",
        MEDIA,
        after=moved(MEDIA, tunes=["a.mp3", "b.mp3"], pics=["c.png", "d.png"]),
        before=["Move the mp3 files into tunes"],
    ),
    task("ok delete that file", TODO | TRIP, after={"trip.md": None}, before=["Which file mentions Lisbon?"]),
]
