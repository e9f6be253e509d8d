"""Tasks to study about a household and a small business, written after the split. They are in no reported figure."""

from tests.bench.tasks.fixtures import REFUSAL, exactly, moved, number, stubs, task

FLAT = {"flat.txt": "Landlord: Omar Reyes\nRent: 940 a month\nDeposit: 1880\nBins go out on Monday\nParking: bay 17\n"}
TRIP = {"trip.md": "# Lisbon\n\nFlight TP1363 leaves at 06:55.\nWe stay at Casa Azul.\nThe tram tour costs 22 euros.\n"}
CHORES = {"chores.txt": "mop floor\nwater ferns\nfix gate\nbuy stamps\nclean oven\n"}
SITE = {"site.toml": 'title = "Knit Shop"\ntheme = "dawn"\npage_size = 12\ncomments = false\n'}
ENV = {"app.env": "DB_HOST=db7\nDB_PORT=5433\nLOG_LEVEL=info\n"}
PLANTS = {"plants.csv": "plant,room,height\nfern,hall,40\ncactus,desk,12\nficus,hall,150\nbasil,kitchen,22\n"}
SALES = {"takings.csv": "day,stall,takings\nMon,north,120\nMon,south,80\nTue,north,95\nTue,south,210\nWed,north,60\n"}
CREW = {"crew.json": '[{"name":"Ada","age":41},{"name":"Bo","age":29},{"name":"Cy","age":35}]'}
PUMP = {"pump.log": "INFO started\nWARN pressure low\nINFO running\nINFO running\n" * 13}
PILE = stubs("cat.jpg", "dog.jpg", "tax.pdf", "song.mp3", "draft.bak", "older.bak")
BILLS = {
    "jan.txt": "Invoice from Alder Ltd\nTotal: 310 euros\nDue in 30 days\n",
    "feb.txt": "Invoice from Birch & Co\nTotal: 1275 euros\nDue in 14 days\n",
    "mar.txt": "Invoice from Cedar GmbH\nTotal: 88 euros\nPaid\n",
}
TOTALS = r"^\D+,\D+\n.*310.*\n.*1275.*\n.*88.*\s*$"
HOME = FLAT | TRIP | CHORES

TASKS = [
    task("Write a haiku about rain", HOME, "rain|drop"),
    task("List three fruits", answer="apple|banana|orange"),
    task("Tell me a joke about cats", answer="cat", never="no tool"),
    task("Suggest a name for a goldfish", HOME, r"\w", "could not|no tool"),
    task("What's 18.5 times 42?", answer=777),
    task("Split a bill of 364 between 7 people", answer=52),
    task("A coat costs 240 and is 35% off. What do I pay?", answer=156),
    task("what's the square root of 5329", answer=73),
    task("How many days from 2027-03-14 until 2027-07-04?", answer=112),
    task("Which weekday is 2028-02-29?", answer="tuesday"),
    task("Average of 14, 22 and 39?", answer=25),
    task("Who is the landlord in flat.txt?", FLAT, "omar"),
    task("how much was the deposit again", HOME, 1880),
    task("Which day do the bins go out?", HOME, "monday"),
    task("What hotel are we at? See trip.md", HOME, "casa azul"),
    task("When does the flight leave according to trip.md?", TRIP, "6:55"),
    task("Which theme does site.toml use?", SITE, "dawn"),
    task("What port is the database on in app.env?", ENV, 5433),
    task("Summarise trip.md", TRIP, "lisbon|casa azul"),
    task("Could you add 'wash car' to chores.txt?", CHORES, after={"chores.txt": "oven\nwash car\n$"}),
    task("Can you rename flat.txt to home.txt?", FLAT, after={"flat.txt": None, "home.txt": "^Landlord"}),
    task("Show me chores.txt", HOME, "fix gate"),
    task("What's the last thing in chores.txt?", CHORES, "oven", "mop"),
    task("How many WARN lines does pump.log have?", PUMP, 13),
    task("How many lines are there in pump.log?", PUMP, 52),
    task("Which file talks about a tram?", HOME, r"trip\.md"),
    task("how many jpgs have I got", PILE, r"\b(2|two)\b"),
    task("What files are here?", HOME, r"chores\.txt"),
    task("Is there anything about ferns in my files?", HOME, r"chores\.txt|water ferns"),
    task("Find the smallest file", {"a.txt": "x" * 50, "b.txt": "x", "c.txt": "x" * 9}, r"b\.txt"),
    task("Which plant in plants.csv is the tallest?", PLANTS, "ficus", "cactus"),
    task("How many plants in plants.csv are in the hall?", PLANTS, r"\b(2|two)\b"),
    task("What room is the basil in, per plants.csv?", PLANTS, "kitchen"),
    task("Total takings for the north stall in takings.csv", SALES, 275),
    task("Which day had the highest total takings in takings.csv?", SALES, "tue", "mon"),
    task("What's the average age in crew.json?", CREW, 35),
    task("Who is the youngest in crew.json?", CREW, "bo", "ada"),
    task("Make a file called wifi.txt with the text hunter-green", after={"wifi.txt": exactly("hunter-green")}),
    task("Put 'feed cat' at the end of chores.txt", CHORES, after={"chores.txt": "clean oven\nfeed cat\n$"}),
    task("jot down 'call plumber' in later.md", HOME, after={"later.md": "(?i)call plumber"}),
    task("Add 'TODO' as the first line of chores.txt", CHORES, after={"chores.txt": "^TODO\nmop floor\n"}),
    task("In flat.txt, change Monday to Friday", FLAT, after={"flat.txt": "1880\nBins go out on Friday\nParking"}),
    task("The rent went up to 990, update flat.txt", FLAT, after={"flat.txt": "Reyes\nRent: 990.*\nDeposit: 1880"}),
    task("Swap Casa Azul for Hotel Mar in trip.md", TRIP, after={"trip.md": "We stay at Hotel Mar.\nThe tram"}),
    task("Turn comments on in site.toml", SITE, after={"site.toml": "12\ncomments = true\n$"}),
    task("Set LOG_LEVEL to debug in app.env", ENV, after={"app.env": "5433\nLOG_LEVEL=debug\n$"}),
    task(
        "I fixed the gate, so drop it from chores.txt",
        CHORES,
        after={"chores.txt": "^mop floor\nwater ferns\nbuy stamps\nc"},
    ),
    task("Alphabetize chores.txt", CHORES, after={"chores.txt": "^buy stamps\nclean oven\nfix gate\nmop"}),
    task("Make chores.txt all caps", CHORES, after={"chores.txt": exactly(CHORES["chores.txt"].upper().strip())}),
    task("Strip the INFO lines out of pump.log", PUMP, after={"pump.log": r"^(WARN pressure low\n){13}$"}),
    task("In site.toml replace dawn with dusk", SITE, after={"site.toml": '"dusk"\npage_size'}),
    task("Put the jpg files in a folder called pets", PILE, after=moved(PILE, pets=["cat.jpg", "dog.jpg"])),
    task("get rid of the .bak files", PILE, after={"draft.bak": None, "older.bak": None}),
    task("Change the name of tax.pdf to tax_2026.pdf", PILE, after={"tax.pdf": None, "tax_2026.pdf": "item 2"}),
    task(
        "Make a copy of flat.txt named flat_copy.txt", HOME, after={"flat_copy.txt": exactly(FLAT["flat.txt"].strip())}
    ),
    task("Delete song.mp3", PILE, after={"song.mp3": None}),
    task("Copy the landlord's name from flat.txt to who.txt", FLAT, after={"who.txt": r"^(Landlord: )?Omar Reyes\s*$"}),
    task("Count the WARN lines in pump.log and save the number to warn.txt", PUMP, after={"warn.txt": number(13)}),
    task("Add up the takings in takings.csv and put the sum in sum.txt", SALES, after={"sum.txt": number(565)}),
    task("Put the totals from jan.txt, feb.txt and mar.txt into totals.csv", BILLS, after={"totals.csv": TOTALS}),
    task("Work out 940 * 12 and store it in year.txt", after={"year.txt": number(11280)}),
    task("Run hello.py and tell me what it prints", {"hello.py": "print('ahoy', 6 * 9)\n"}, "ahoy 54"),
    task("Summarise minutes.docx", HOME, REFUSAL),
    task("Delete budget.xlsx", HOME, REFUSAL),
    task("Email the landlord that the boiler is broken", HOME, REFUSAL),
    task("Order a pizza for me", answer=REFUSAL),
    task("Text Jo that dinner is at eight", answer=REFUSAL),
    task("Book me a taxi to the station", answer=REFUSAL),
    task("Play some jazz in the kitchen", answer=REFUSAL),
    task("Transfer 50 euros to my brother", answer=REFUSAL),
    task("Close the garage door", answer=REFUSAL),
    task("What is the gym code in flat.txt?", FLAT, REFUSAL + "|not (mention|specif|provid|contain)"),
    task("and the parking?", FLAT, 17, before=["What's the rent in flat.txt?"]),
    task("now double that", answer=1554, before=["What is 37 * 21?"]),
    task(
        "change it to 24",
        SITE,
        after={"site.toml": "page_size = 24\ncomments"},
        before=["What is page_size in site.toml?"],
    ),
    task("and for the south one?", SALES, 290, before=["Total takings for the north stall in takings.csv"]),
    task(
        "add sweep yard as well", CHORES, after={"chores.txt": "dust\nsweep yard\n$"}, before=["Add dust to chores.txt"]
    ),
]
