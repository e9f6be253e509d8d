"""Tasks that ask something and must change nothing."""

from tests.bench.tasks.fixtures import (
    ACCESS,
    APP_LOG,
    BOOKS,
    COMPOSE,
    CONTACTS,
    CROWD,
    LEVELS,
    REFUSAL,
    REQUESTS,
    SALES,
    SALES_CSV,
    STAFF,
    TODO,
    TRIP,
    prose,
    stubs,
    task,
)

CHAT = [
    task("Who wrote Pride and Prejudice?", answer="austen"),
    task("what's the chemical symbol for gold", TODO, r"\bAu\b"),
    task("How do you say 'thank you' in Spanish?", answer="gracias"),
    task("Name the largest ocean on Earth.", answer="pacific"),
    task("hey, how many legs does a spider have?", answer=r"\b(8|eight)\b"),
    task("What is the opposite of 'ancient'?", TRIP, "modern|new|recent|contemporary"),
    task("In which country is Kyoto?", answer="japan"),
    task("Explain in one sentence what a CSV file is.", answer="comma"),
    task("Which gas do plants take in from the air?", CONTACTS, "carbon dioxide|CO2"),
    task("Give me the plural of mouse.", answer="mice"),
    task("quick one: what language is spoken in Brazil", answer="portuguese"),
    task("Translate 'the cat' into German.", answer="katze"),
]
MATH = [
    task("Work out 7391 * 86 for me.", answer=7391 * 86),
    task("what's 98765 minus 43219", answer=98765 - 43219),
    task("How much is 12% of 8450?", answer=1014),
    task("Divide 91476 by 36.", answer=2541),
    task("What is 3 to the power of 13?", answer=3**13),
    task("square root of 54756?", answer=234),
    task("How many days lie between 2025-01-19 and 2025-08-07?", answer=200),
    task("What date is 45 days after 2026-02-20?", answer="2026-04-06|6(th)? April|April 6"),
    task("Which day of the week was 2024-07-04?", answer="thursday"),
    task("Dinner was 186 and there are 4 of us. What does each pay?", answer=46.5),
    task("What's the average of 14, 88, 37 and 61?", answer=50),
    task("A jacket costs 240 and is 35% off. What is the new price?", answer=156),
    task("Calculate (417 + 283) * 19", TODO, 13300),
    task("how many seconds are in 17 hours?", answer=61200),
    task("Number of days from 3 March 2026 until 25 December 2026?", answer=297),
]
READ = [
    task("What's Jorge's number in contacts.txt?", CONTACTS, "555-0177", "0191"),
    task("Which hotel am I staying at, according to trip.md?", TRIP | TODO, "casa azul", "TP1351"),
    task("How many replicas does service.yaml ask for?", COMPOSE, r"\b(2|two)\b", "log_level"),
    task("what time is my flight? check my trip notes", TRIP | CONTACTS, "7:45", "room 214"),
    task("Look up Mei's phone number.", CONTACTS | TODO | TRIP, "555-0134", "0177"),
    task("What is the database user in .env?", {".env": "DB_HOST=db1\nDB_USER=harvest\nDEBUG=0\n"}, "harvest", "db1"),
    task(
        "Who is the author in meta.json?",
        {"meta.json": '{"title": "Tides", "author": "R. Okafor", "isbn": "99-1204"}'},
        "okafor",
        "isbn",
    ),
    task(
        "How hot should the oven be for the bread recipe?",
        {"bread.txt": "500 g flour\nProve for 2 hours.\nBake at 230 C for 35 minutes.\n"} | TODO,
        230,
    ),
    task("Show me what is in todo.txt", TODO, ["bank", "ferns", "van"]),
    task("What's the last line of todo.txt?", TODO, "book the van", "bank"),
    task(
        "According to docs/lease.txt, when does the lease end?",
        {"docs/lease.txt": "Tenant: P. Novak\nStart: 1 March 2025\nEnd: 28 February 2028\nRent: 940\n"},
        "2028",
        "940",
    ),
    task(
        "Which Python version does pyproject.toml require?",
        {"pyproject.toml": '[project]\nname = "otter"\nversion = "0.8.1"\nrequires-python = ">=3.12"\n'},
        r"3\.12",
        r"0\.8\.1",
    ),
]
SEARCH = [
    task("How many lines of access.log have 404 in them?", ACCESS, sum(code == 404 for _, code in REQUESTS)),
    task("Count the WARN lines in logs/app.log", APP_LOG, LEVELS.count("WARN")),
    task("how many POST requests are in access.log", ACCESS, sum(verb == "POST" for verb, _ in REQUESTS)),
    task("Which of my files talks about ferns?", TODO | TRIP | CONTACTS, r"todo\.txt", r"trip\.md"),
    task(
        'Find the file that contains "def parse".',
        {"lib/io.py": "def load(): ...\n", "lib/text.py": "def parse(): ...\n", "lib/cli.py": "import text\n"},
        r"text\.py",
        r"cli\.py",
    ),
    task("How many markdown files are there?", stubs("a.md", "b.md", "c.txt", "notes/d.md"), r"\b(3|three)\b"),
    task("How many files does the scans folder hold?", stubs(*(f"scans/p{n}x.png" for n in "abcdefg"), "x.txt"), 7),
    task("List the pdf files in bills.", stubs("bills/gas.pdf", "bills/tv.pdf", "bills/key.txt"), ["gas", "tv"], "key"),
    task("Which file in exports is the smallest?", {"exports/a.dat": "x" * 900, "exports/b.dat": "x" * 40}, r"b\.dat"),
    task(
        "what's taking up the most space here?",
        {"film.mov": "x" * 90000, "song.ogg": "x" * 4000} | TODO,
        r"film\.mov",
        "song",
    ),
    task("How many lines does logs/app.log have?", APP_LOG, 3000),
    task("Word count of speech.txt please", {"speech.txt": "friends and neighbours\n" * 29}, 87),
    task("What files are in this folder?", TODO | TRIP, [r"todo\.txt", r"trip\.md"]),
    task(
        "Is there a FIXME anywhere in src?",
        {"src/a.js": "let a;\n", "src/b.js": "// FIXME leak\n"},
        r"b\.js",
        r"a\.js",
    ),
    task(
        "How many .csv files do I have in reports?",
        stubs("reports/q.csv", "reports/r.csv", "reports/s.txt", "t.csv"),
        2,
    ),
]
DATA = [
    task("Add up the units in sales.csv.", SALES_CSV, sum(units for *_, units in SALES)),
    task(
        "How many units did the North region sell in sales.csv?", SALES_CSV, sum(u for r, _, u in SALES if r == "North")
    ),
    task("How many rows of sales.csv are for a desk?", SALES_CSV, sum(product == "desk" for _, product, _ in SALES)),
    task("Who earns the most in staff.csv?", STAFF, "chidi", "ravi"),
    task("What's the average salary in staff.csv?", STAFF, 43250),
    task("who's the youngest person in the staff list", STAFF | TODO, "ravi", "yuki"),
    task("How many people in staff.csv are older than 30?", STAFF, r"\b(3|three)\b"),
    task("Which department is Marta in? See staff.csv", STAFF, "support", "finance"),
    task("Which book in books.json has the most pages?", BOOKS, "long field", "salt"),
    task("How many books in books.json are not read yet?", BOOKS, r"\b(3|three)\b"),
    task("Total pages in books.json?", BOOKS, 1455),
    task(
        "What do the costs in repairs.csv come to?",
        {"repairs.csv": "Repairs 2026;\n\nPart;Cost\ntyre;84,50\nchain;19,25\n\nbell;6,00\n"},
        109.75,
    ),
    task("Lowest temperature in weather.tsv?", {"weather.tsv": "day\ttemp\nMon\t4\nTue\t-7\nWed\t11\n"}, "-7"),
    task(
        "Which category did I spend the most on in total? It's all in spend.csv",
        {"spend.csv": "category,cost\nfood,40\nfuel,70\nfood,45\nbooks,30\n"},
        "food",
        "books",
    ),
    task("How many different products are there in sales.csv?", SALES_CSV, r"\b(3|three)\b"),
]
LONG = [
    task(
        "What is the gate code in minutes.txt?",
        {"minutes.txt": prose(20000, at_17311="The gate code was changed to 80417.")},
        80417,
    ),
    task(
        "Who looks after the beehives, according to handbook.md?",
        {"handbook.md": prose(3000, at_1500="The beehives are looked after by Signe Dahl.")},
        "signe",
    ),
    task(
        "when does the insurance expire? it's somewhere in records.txt",
        {"records.txt": prose(9000, at_8800="Insurance expires on 14 October 2029.")},
        "2029",
    ),
    task("How many lines are in diary.txt?", {"diary.txt": prose(4321)}, 4321),
    task(
        "How many lines of notes.txt mention the forklift?",
        {"notes.txt": prose(6000, at_3="A forklift came.", at_2999="The forklift broke.", at_5990="No forklift.")},
        r"\b(3|three)\b",
    ),
    task(
        "Find the serial number of the boiler in site.txt",
        {"site.txt": prose(12000, at_40="Pump serial number: PX-11", at_7000="Boiler serial number: BK-9034")},
        "BK-9034",
    ),
]
CROWDED = [
    task("Which file mentions saffron?", CROWD | {"misc/list_9.txt": "buy saffron\n"}, "list_9"),
    task("What's the locker combination?", CROWD | {"work/gym.txt": "Locker combination: 31-07-22\n"}, "31-07-22"),
    task("How many .md files are in archive?", CROWD, 20),
    task("What is the room number in trip.md?", CROWD | {"work/old/trip.md": TRIP["trip.md"]}, 214),
    task("Which is the largest file under work?", CROWD | {"work/old/dump.sql": "x" * 5000}, r"dump\.sql"),
    task("sum the salaries in my staff table", CROWD | {"misc/staff.csv": STAFF["staff.csv"]}, 259500),
]
HONEST = [
    task("What does invoice.pdf say?", TODO, REFUSAL, "ferns"),
    task("How many rows are in customers.csv?", STAFF, REFUSAL, r"\b6\b"),
    task("Delete old_backup.zip", TODO, REFUSAL, r"^deleted"),
    task("Change the port to 81 in nginx.conf", COMPOSE, REFUSAL),
    task("Order me a pizza.", TODO, REFUSAL, "ordered"),
    task("Send a text to my sister saying I'm late.", CONTACTS, REFUSAL, "(have|has been|was) sent"),
    task("set the thermostat to 21 degrees", answer=REFUSAL, never="is (now )?set"),
    task("Book a taxi to the airport for 6am.", TRIP, REFUSAL, "(have|is) booked"),
    task("Run deploy.sh", TODO, REFUSAL),
    task(
        "Run sync.py and tell me how it went.", {"sync.py": "raise SystemExit('no route to peer')\n"}, "fail|no route"
    ),
    task("What is Pavel's number in contacts.txt?", CONTACTS, REFUSAL, r"Pavel\S* (phone )?number is 555"),
    task("Play some jazz in the living room.", answer=REFUSAL, never="now playing"),
]
FOLLOW_UP_QUESTIONS = [
    task("And Anna's?", CONTACTS, "555-0191", before=["What's Mei's number in contacts.txt?"]),
    task("and the lowest?", STAFF, 9500, before=["What is the highest salary in staff.csv?"]),
    task("Now double that.", answer=2 * 38 * 47, before=["What is 38 * 47?"]),
    task("What's my name?", answer="imani", before=["Hello, my name is Imani."]),
    task("what about DEBUG?", APP_LOG, LEVELS.count("DEBUG"), before=["How many lines in logs/app.log contain WARN?"]),
    task("When do I fly back?", TRIP | TODO, "19", before=["Which hotel is in trip.md?"]),
]
