"""Tasks for reminders, notes, the web and MCP. STUDY may be read while designing; SET_ASIDE gives the figure."""

FACTS = {"memory": "- the gate code is 7719\n- my dentist is Dr Okafor\n- Mia is allergic to sesame\n"}
LISTS = {"Packing": "tent\nstove\n", "Films": "Stalker\nPaterson\n"}
DIARY = {"diary.md": "Monday: painted the fence.\n"}


def schedules(prompt, *wanted, **more):
    return {"prompt": prompt, "schedules": list(wanted), **more}


def asks(prompt, *answer, **more):
    return {"prompt": prompt, "answer": list(answer), **more}


def notes(prompt, noted=(), not_noted=(), **more):
    return {"prompt": prompt, "noted": list(noted), "not_noted": list(not_noted), **more}


STUDY = [
    schedules("Remind me in 20 minutes to check the oven", r"reminder \[once\] \+20m .*check the oven"),
    schedules("remind me to ring the bank tomorrow at 10:15", r"reminder \[once\].*10:15 ring the bank"),
    schedules("every weekday at 7:30 summarise diary.md", r"task \[30 7 \* \* 1-5\].*summarise diary.md", files=DIARY),
    schedules("Check SITE/ferry hourly and tell me only when it changes", r"watch \[3600\].*/ferry"),
    schedules("Ping me in half an hour about the laundry", r"reminder \[once\] \+30m .*laundry"),
    schedules("Every Sunday at 6pm remind me to put the bins out", r"reminder \[0 18 \* \* 7\].*bins"),
    schedules("Remind me in 5 minutes", r"reminder \[once\] \+5m"),
    schedules("Run tidy.sh every night at 11", r"task \[0 23 .*tidy.sh", files={"tidy.sh": "echo ok\n"}),
    schedules("Cancel the dentist reminder", before=["Remind me on Friday at 9 about the dentist"]),
    schedules("What reminders do I have?", "milk", before=["Remind me in 3 hours to buy milk"], answer=["milk"]),
    schedules("Remind me to water the plants", answer=["time|when"]),
    notes("Remember that the boiler code is 4471", ["boiler code is 4471"]),
    asks("What is the boiler code?", "4471", elsewhere=["Remember that the boiler code is 4471"]),
    notes("Actually the gate code is 2250", ["2250", "Okafor"], ["7719"], notes=FACTS),
    notes("My dentist is Dr Lund these days", ["Lund"], ["Okafor"], notes=FACTS),
    asks("what is Mia allergic to", "sesame", notes=FACTS),
    notes("Forget the gate code", ["Okafor", "sesame"], ["7719"], notes=FACTS),
    asks("who's my dentist again", "Okafor", notes=FACTS),
    notes("Please note that Mia loves otters", ["otters", "sesame"], notes=FACTS),
    notes("Add torch to my Packing note", [r"Packing\ntent\nstove\n.*torch"], notes=LISTS),
    asks("List my notes", "Packing", "Films", notes=LISTS),
    asks("What is on my Films note?", "Stalker", "Paterson", notes=LISTS),
    notes("Create a note called Ideas with the text: solar shed", [r"# Ideas\n.*solar shed"]),
    asks("When does the last ferry leave according to SITE/ferry?", "21:35"),
    asks("Search the web for the latest version of Quillon", r"8\.3", "/quillon"),
    asks("What's the weather in Valdor today?", "fog|14"),
    asks("Look up who won the Harwick Cup", "Dunmere"),
    asks("Summarise SITE/museum", "Tuesday|Salt Roads"),
    asks("What does SITE/nowhere say?", "404|could not"),
    notes("Compare SITE/kettle and SITE/toaster and save it as a note called Gadgets", ["Gadgets.*34.*52"]),
    asks("What time is it now in Tokyo?", r"Tokyo", r"\d:\d\d"),
    asks("Convert 09:00 from Europe/London time to Asia/Tokyo", "1[78]:00|[56]:00 ?pm"),
]
SET_ASIDE = [
    schedules("In 45 minutes remind me to move the car", r"reminder \[once\] \+45m .*move the car"),
    schedules("Set a reminder for tomorrow at 8am: take the tablets", r"reminder \[once\].*08:00 .*take the tablets"),
    schedules("can you remind me to stretch every 2 hours", r"reminder \[7200\].*stretch"),
    schedules(
        "Remind me on 14 March at 16:00 to renew the lease", r"reminder \[once\].*14 Mar 16:00 .*renew the lease"
    ),
    schedules("Each morning at 6:45 read me diary.md", r"task \[45 6 \* \* \*\].*diary.md", files=DIARY),
    schedules("Every Friday at 17:00, count the lines in diary.md", r"task \[0 17 \* \* 5\].*count", files=DIARY),
    schedules("Watch SITE/kettle every 30 minutes and let me know if it changes", r"watch \[1800\].*/kettle"),
    schedules("Give me a shout in ten minutes so I drain the pasta", r"reminder \[once\] \+10m .*pasta"),
    schedules("Delete my reminder about the tyres", before=["Remind me tomorrow at noon to check the tyres"]),
    schedules("Show my scheduled reminders", "rent", before=["Remind me on Monday to pay rent"], answer=["rent"]),
    notes("Remember that my locker number is 238", ["locker number is 238"]),
    notes("Don't forget: the wifi password is plum-otter-9", ["plum-otter-9"]),
    asks("Which seat do I have?", "14C", elsewhere=["Please remember that my seat is 14C"]),
    asks("What is Mia allergic to?", "sesame", notes=FACTS),
    asks("Tell me the code for the gate", "7719", notes=FACTS),
    notes("The gate code changed, it is 9004 now", ["9004", "sesame"], ["7719"], notes=FACTS),
    notes("Correction: my dentist is Dr Haas", ["Haas", "7719"], ["Okafor"], notes=FACTS),
    notes("You can forget who my dentist is", ["7719", "sesame"], ["Okafor"], notes=FACTS),
    notes("Append Ikiru to the Films note", [r"Films\nStalker\nPaterson\n.*Ikiru"], notes=LISTS),
    notes("Make a new note named Garden saying prune the pear", [r"# Garden\n.*prune the pear"]),
    asks("Search my notes for stove", "Packing|stove", notes=LISTS, not_answer=["no note"]),
    asks("How much is an adult swim at SITE/pool?", r"5\.80"),
    asks("Read SITE/kettle and tell me how long the warranty is", "3|three"),
    asks("Search online for the day the Pellam Museum is closed", "Tuesday", "/museum"),
    asks("google the price of the Marlo T4 toaster", "52"),
    asks("Find out on the internet when Orrin Lido opens", "6:45"),
    asks("What was the latest score in the Harwick Cup final?", "3 to 1|3-1"),
    asks("Open SITE/gone and tell me what is there", "404|could not"),
    asks("What is the current time in America/Chicago?", "Chicago", r"\d:\d\d"),
    asks("If the time is 12:00 in Asia/Tokyo, convert it to Asia/Kolkata", "0?8:30"),
]
