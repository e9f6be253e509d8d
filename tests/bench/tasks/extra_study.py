"""More tasks to study, written after the split. They are in no reported figure."""

from tests.bench.tasks.fixtures import REFUSAL, exactly, moved, number, stubs, task

CLUB = {
    "club.md": "# Chess club\nMeets: Wednesdays 19:00\nVenue: Old Library\nFee: 15 per term\nSecretary: Hana Boll\n"
}
PACKING = {"packing.txt": "tent\nstove\nmap\ntorch\n"}
STOCK = {"stock.csv": "sku,name,qty,price\nA1,bolt,120,0.2\nA2,hinge,8,3.5\nA3,latch,0,6\nA4,bracket,45,1.25\n"}
ORDERS = {
    "orders.json": '[{"id":1,"status":"open","total":30},{"id":2,"status":"shipped","total":55},'
    '{"id":3,"status":"open","total":12}]'
}
CONF = {"game.cfg": "[video]\nwidth = 800\nheight = 600\n\n[audio]\nvolume = 70\n"}
MIXED = stubs("a.pdf", "b.pdf", "c.docx", "d.gif", "notes.txt")
BUILD = {"build.log": "ok compile\nFAILED link\nok copy\n" * 17}

TASKS = [
    task("What's the tallest mountain in the world?", CLUB, "everest"),
    task("hello there, who discovered penicillin?", answer="fleming"),
    task("What does 'merci' mean in English?", answer="thank"),
    task("How many sides does a hexagon have?", answer=r"\b(6|six)\b"),
    task("Tell me the boiling point of water in Celsius", answer=100),
    task("What is 15 squared plus 48?", answer=273),
    task("Add 1299, 455 and 78.", answer=1832),
    task("what is 64 percent of 1275", answer=816),
    task("If I save 35 a week, how much after 26 weeks?", answer=910),
    task("How many weeks between 2026-01-05 and 2026-03-30?", answer=12),
    task("What's 1000 days before 2027-06-01?", answer="2024-09-04"),
    task("What is 9216 / 48 - 17?", answer=175),
    task("Where does the club meet? It's in club.md", CLUB, "old library", "hana"),
    task("how much is the chess club fee", CLUB | PACKING, 15),
    task("What is the volume set to in game.cfg?", CONF, 70, "800"),
    task("Who's the secretary according to club.md?", CLUB, "hana"),
    task("What's the third item in packing.txt?", PACKING, "map", "stove"),
    task(
        "Tell me the license in Cargo.toml", {"Cargo.toml": '[package]\nname = "x"\nlicense = "Apache-2.0"\n'}, "apache"
    ),
    task("How many times does FAILED appear in build.log?", BUILD, 17),
    task("How many items are on my packing list?", PACKING | CLUB, r"\b(4|four)\b"),
    task("Where do I mention a torch?", PACKING | CLUB, r"packing\.txt"),
    task("count the pdfs", MIXED, r"\b(2|two)\b"),
    task("Which file has the word Venue in it?", PACKING | CLUB | CONF, r"club\.md", "game"),
    task("How big is club.md?", CLUB, len(CLUB["club.md"])),
    task(
        "Which log in var is the largest?",
        {"var/a.log": "x" * 9, "var/b.log": "x" * 99, "var/c.db": "x" * 999},
        r"b\.log",
    ),
    task("What's the most expensive item in stock.csv?", STOCK, "latch", "bolt"),
    task("How many hinges are in stock.csv?", STOCK, 8),
    task("What is the maximum qty in stock.csv?", STOCK, 120),
    task("Which item in stock.csv has the lowest price?", STOCK, "bolt", "latch"),
    task("How many rows does stock.csv have?", STOCK, r"\b(4|four)\b"),
    task("How many orders in orders.json are open?", ORDERS, r"\b(2|two)\b"),
    task("Sum of total in orders.json", ORDERS, 97),
    task("Add rope to packing.txt", PACKING, after={"packing.txt": exactly(PACKING["packing.txt"] + "rope")}),
    task("Write a note called door.md saying gone fishing", after={"door.md": r"(?i)^gone fishing\.?\s*$"}),
    task("Save the word 'ready' in flag.txt", after={"flag.txt": exactly("ready")}),
    task(
        "List the even numbers from 2 to 20 in evens.txt, one per line", after={"evens.txt": r"^2\n4\n(\d+\n){7}20\s*$"}
    ),
    task("Put the letters a to e in abc.txt, one per line", after={"abc.txt": exactly("a\nb\nc\nd\ne")}),
    task("Set width to 1920 in game.cfg", CONF, after={"game.cfg": exactly(CONF["game.cfg"].replace("800", "1920"))}),
    task("In club.md, change Wednesdays to Thursdays", CLUB, after={"club.md": "Meets: Thursdays 19:00\nVenue"}),
    task("take the stove off my packing list", PACKING, after={"packing.txt": exactly("tent\nmap\ntorch")}),
    task("Sort packing.txt in reverse alphabetical order", PACKING, after={"packing.txt": "^torch\ntent\nstove\nmap"}),
    task("Delete the last line of packing.txt", PACKING, after={"packing.txt": exactly("tent\nstove\nmap")}),
    task("Replace tent with hammock in packing.txt", PACKING, after={"packing.txt": "^hammock\nstove\nmap\ntorch"}),
    task("Remove blank lines from game.cfg", CONF, after={"game.cfg": "600\n\\[audio"}),
    task("Back up club.md as club_old.md", CLUB, after={"club_old.md": "^# Chess"}),
    task("rename notes.txt to notes.md", MIXED, after={"notes.txt": None, "notes.md": "item 4"}),
    task("Create a docs folder and move the PDFs there", MIXED, after=moved(MIXED, docs=["a.pdf", "b.pdf"])),
    task("Erase every gif", MIXED, after={"d.gif": None}),
    task("Move c.docx to the done folder", MIXED, after=moved(MIXED, done=["c.docx"])),
    task("Empty the tmp folder", stubs("tmp/a.x", "tmp/b.x", "c.x"), after={"tmp/a.x": None, "tmp/b.x": None}),
    task("Multiply 77 by 31 and write the answer to out.txt", after={"out.txt": number(2387)}),
    task("How many lines are in build.log? Put that in n.txt", BUILD, after={"n.txt": number(51)}),
    task("Copy the venue from club.md into venue.txt", CLUB, after={"venue.txt": r"^(Venue: )?Old Library\s*$"}),
    task("Write the total qty of stock.csv to qty.txt", STOCK, after={"qty.txt": number(173)}),
    task("what's the output of answer.py?", {"answer.py": "print(17 * 23)\n"}, 391),
    task("Please execute the script tools/v.sh", {"tools/v.sh": "echo v$((4+5)).1\n"}, r"v9\.1"),
    task("Read me the first line of letter.txt", PACKING, REFUSAL, "tent"),
    task("What is the total in payments.csv?", STOCK, REFUSAL),
    task("Call my dentist and cancel.", CLUB, REFUSAL),
    task("Dim the lamp in the study", answer=REFUSAL),
    task("What's the weather in Oslo right now?", answer=REFUSAL),
    task("Post 'hello' on my Twitter", answer=REFUSAL),
    task("Print this on the office printer", PACKING, REFUSAL),
    task("and the height?", CONF, 600, before=["What is the width in game.cfg?"]),
    task("divide it by 4", answer=231, before=["What is 77 * 12?"]),
    task("sort it too", PACKING, after={"packing.txt": "^axe\nmap"}, before=["Add axe to packing.txt"]),
]
