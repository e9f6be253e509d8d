"""The tables of conversations.db. Migration N takes it from format N to N + 1."""

OPEN = "status IN ('queued', 'running', 'waiting')"
# An event that lists thousands of files takes a second to read. Later turns read a brief of it, without the list.
_IS_BULKY = "{0}.type IN ('tool_finished', 'rolled_back') AND length({0}.body) > 200000"
_BRIEF = """json_set({0}.body, '$.changes', json('[]'), '$.rehearsed', json('[]'), '$.already', json('[]'),
    '$.output', ltrim(coalesce(json_extract({0}.body, '$.output'), '') || ' (Many files changed.)'))"""
MIGRATIONS = [
    f"""
    CREATE TABLE IF NOT EXISTS sessions (
        id TEXT PRIMARY KEY, title TEXT NOT NULL, workspace TEXT NOT NULL, model TEXT,
        created_at TEXT NOT NULL, updated_at TEXT NOT NULL, shared INTEGER NOT NULL DEFAULT 0);
    CREATE INDEX sessions_by_activity ON sessions (updated_at);
    CREATE TABLE events (
        id INTEGER PRIMARY KEY, session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
        seq INTEGER NOT NULL, turn TEXT, type TEXT NOT NULL, body TEXT NOT NULL, UNIQUE (session, seq));
    CREATE INDEX events_by_turn ON events (turn, seq);
    CREATE INDEX compactions ON events (session, seq) WHERE type = 'compacted';
    CREATE TABLE turns (
        id TEXT PRIMARY KEY, session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
        seq INTEGER NOT NULL, status TEXT NOT NULL, idempotency_key TEXT, UNIQUE (session, idempotency_key));
    CREATE INDEX turns_in_order ON turns (session, seq);
    CREATE INDEX open_turns ON turns (session, seq) WHERE {OPEN};
    CREATE TABLE schedules (
        id TEXT PRIMARY KEY, session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE, kind TEXT NOT NULL,
        text TEXT NOT NULL, "when" TEXT NOT NULL, timezone TEXT NOT NULL, cron TEXT NOT NULL, seconds INTEGER NOT NULL,
        next_at REAL NOT NULL, paused INTEGER NOT NULL, last_turn TEXT NOT NULL, failure TEXT NOT NULL,
        page TEXT NOT NULL);
    CREATE INDEX schedules_by_time ON schedules (paused, next_at);
    CREATE TABLE telegram_people (
        id INTEGER PRIMARY KEY, name TEXT NOT NULL, code TEXT NOT NULL UNIQUE, approved INTEGER NOT NULL,
        asked_at REAL NOT NULL);
    CREATE TABLE telegram_links (
        session TEXT PRIMARY KEY REFERENCES sessions ON DELETE CASCADE, chat INTEGER NOT NULL, thread INTEGER,
        cursor INTEGER NOT NULL, preview INTEGER);
    CREATE INDEX telegram_links_by_chat ON telegram_links (chat);
    CREATE TABLE telegram_inbox (
        id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, body TEXT NOT NULL, state TEXT NOT NULL, at REAL NOT NULL);
    CREATE TABLE telegram_outbox (id INTEGER PRIMARY KEY AUTOINCREMENT, chat INTEGER NOT NULL, body TEXT NOT NULL);
    CREATE VIRTUAL TABLE messages USING fts5 (text, tokenize = 'trigram');
    CREATE TRIGGER forget_message AFTER DELETE ON events WHEN old.type IN ('turn_queued', 'turn_ended')
        BEGIN DELETE FROM messages WHERE rowid = old.id; END
    """,
    f"""
    ALTER TABLE schedules ADD COLUMN author INTEGER NOT NULL DEFAULT 0;
    UPDATE schedules SET author = coalesce(
        (SELECT chat FROM telegram_links WHERE telegram_links.session = schedules.session AND chat > 0), 0);
    CREATE TABLE briefs (id INTEGER PRIMARY KEY REFERENCES events ON DELETE CASCADE, body TEXT NOT NULL);
    CREATE TRIGGER abridge AFTER INSERT ON events WHEN {_IS_BULKY.format("new")}
        BEGIN INSERT INTO briefs VALUES (new.id, {_BRIEF.format("new")}); END;
    INSERT INTO briefs SELECT id, {_BRIEF.format("events")} FROM events WHERE {_IS_BULKY.format("events")}
    """,
    # A schedule outlives its conversation, so it keeps what a new one needs.
    """
    CREATE TABLE lasting_schedules (
        id TEXT PRIMARY KEY, session TEXT NOT NULL, kind TEXT NOT NULL, text TEXT NOT NULL, "when" TEXT NOT NULL,
        timezone TEXT NOT NULL, cron TEXT NOT NULL, seconds INTEGER NOT NULL, next_at REAL NOT NULL,
        paused INTEGER NOT NULL, last_turn TEXT NOT NULL, failure TEXT NOT NULL, page TEXT NOT NULL,
        author INTEGER NOT NULL, workspace TEXT NOT NULL, shared INTEGER NOT NULL, rule TEXT, condition TEXT NOT NULL);
    INSERT INTO lasting_schedules SELECT schedules.*, workspace, shared, NULL, ''
        FROM schedules JOIN sessions ON sessions.id = session;
    DROP TABLE schedules;
    ALTER TABLE lasting_schedules RENAME TO schedules;
    CREATE INDEX schedules_by_time ON schedules (paused, next_at);
    CREATE TABLE notices (
        id INTEGER PRIMARY KEY AUTOINCREMENT, session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
        turn TEXT NOT NULL, kind TEXT NOT NULL, text TEXT NOT NULL, approval TEXT NOT NULL, author INTEGER NOT NULL,
        at TEXT NOT NULL, seen INTEGER NOT NULL DEFAULT 0, routed INTEGER NOT NULL DEFAULT 0);
    CREATE INDEX unseen_notices ON notices (id) WHERE NOT seen;
    CREATE INDEX unrouted_notices ON notices (id) WHERE NOT routed;
    CREATE INDEX notices_by_session ON notices (session, turn);
    CREATE TABLE deliveries (
        notice INTEGER NOT NULL REFERENCES notices ON DELETE CASCADE, address TEXT NOT NULL, state TEXT NOT NULL,
        tries INTEGER NOT NULL DEFAULT 0, due REAL NOT NULL DEFAULT 0, PRIMARY KEY (notice, address));
    CREATE INDEX waiting_deliveries ON deliveries (due) WHERE state = 'waiting'
    """,
]
