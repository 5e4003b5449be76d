-- The store of `wikiquake watch`, format 2. Times are seconds since 1970, but in `edits`, microseconds.

-- The source, its position, the clock, the status and the secret behind editors' keys, as JSON.
CREATE TABLE meta (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

-- The edit table, in the order consumed. `identity` is the revision id, or a hash of the row where there is none.
-- `claims` and `withdrawn` are JSON. They are filled in once, with `claims_at`, when the edit's text arrives.
CREATE TABLE edits (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, identity INTEGER NOT NULL,
    timestamp INTEGER NOT NULL, wiki TEXT NOT NULL, namespace INTEGER NOT NULL, title TEXT NOT NULL, user TEXT,
    bot INTEGER, minor INTEGER, new INTEGER, delta INTEGER, size INTEGER, comment TEXT, tags TEXT,
    page_id INTEGER, rev_id INTEGER, parent_id INTEGER, sha1 TEXT, item TEXT, links TEXT, known_at INTEGER NOT NULL,
    newcomer INTEGER, claims TEXT, withdrawn TEXT, claims_at INTEGER,
    page_description TEXT, page_categories TEXT, page_links TEXT, page_languages TEXT,
    UNIQUE (identity, wiki)
);
CREATE INDEX edits_by_article ON edits (title, wiki, timestamp) WHERE namespace = 0;

-- `change` rises with every write, so that a reader can ask what is new. `rise` orders events by how fast they are
-- growing. `wikis` lists the pages' between bars, and `titles` is the text to search. `body` is the event as JSON.
CREATE TABLE events (
    id TEXT PRIMARY KEY, change INTEGER NOT NULL UNIQUE, method TEXT NOT NULL, status TEXT NOT NULL,
    level TEXT NOT NULL, category TEXT, score REAL NOT NULL, rise REAL NOT NULL, start INTEGER NOT NULL,
    end INTEGER NOT NULL, detected_at INTEGER NOT NULL, wikis TEXT NOT NULL, titles TEXT NOT NULL, body BLOB NOT NULL
);
CREATE INDEX events_by_end ON events (end);
CREATE INDEX events_by_rise ON events (
    rise DESC, id, status, level, category, method, start, end, wikis, titles,
    json_extract(CAST(body AS TEXT), '$.kind'), json_extract(CAST(body AS TEXT), '$.countries')
);
CREATE INDEX events_by_score ON events (
    score DESC, id, status, level, category, method, start, end, wikis, titles,
    json_extract(CAST(body AS TEXT), '$.kind'), json_extract(CAST(body AS TEXT), '$.countries')
);
CREATE INDEX events_by_detected_at ON events (
    detected_at DESC, id, status, level, category, method, start, end, wikis, titles,
    json_extract(CAST(body AS TEXT), '$.kind'), json_extract(CAST(body AS TEXT), '$.countries')
);

-- Tallies for the timeline and the filters, without tips. `day` counts from 1970.
CREATE TABLE event_days (day INTEGER PRIMARY KEY, events INTEGER NOT NULL);
CREATE TABLE event_wikis (wiki TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TRIGGER count_new_event AFTER INSERT ON events WHEN new.status != 'merged' AND new.level != 'tip' BEGIN
    INSERT INTO event_days VALUES (new.detected_at / 86400, 1) ON CONFLICT DO UPDATE SET events = events + 1;
END;
CREATE TRIGGER count_change AFTER UPDATE ON events
WHEN (new.status, new.level, new.detected_at) != (old.status, old.level, old.detected_at) BEGIN
    UPDATE event_days SET events = events - 1
        WHERE day = old.detected_at / 86400 AND old.status != 'merged' AND old.level != 'tip';
    INSERT INTO event_days SELECT new.detected_at / 86400, 1 WHERE new.status != 'merged' AND new.level != 'tip'
        ON CONFLICT DO UPDATE SET events = events + 1;
END;
-- People's edits of the events' pages, by ten minutes from `bin`.
CREATE TABLE activity (
    title TEXT, wiki TEXT, bin INTEGER, edits INTEGER NOT NULL, editors INTEGER NOT NULL, PRIMARY KEY (title, wiki, bin)
) WITHOUT ROWID;
CREATE TABLE event_pages (
    title TEXT, wiki TEXT, event TEXT, PRIMARY KEY (title, wiki, event)
) WITHOUT ROWID;

-- What an alert of format 1 quoted for an event, at the alert's time.
CREATE TABLE quotes (event TEXT, at INTEGER, wiki TEXT, title TEXT, rev_id INTEGER, body BLOB, PRIMARY KEY (event, at));

-- Revisions that the wiki has hidden, and that must not be quoted.
CREATE TABLE erased (wiki TEXT, rev_id INTEGER, PRIMARY KEY (wiki, rev_id)) WITHOUT ROWID;

-- The stories that each route has been told, and how far. A `silent` one has had no alert of its own.
-- `quoted` is JSON, and tells the claims that its alerts repeated by their edits and hashes.
CREATE TABLE threads (
    event TEXT, route TEXT, thread TEXT NOT NULL, told_until INTEGER NOT NULL, turns INTEGER NOT NULL,
    silent INTEGER NOT NULL, editors INTEGER NOT NULL, level TEXT NOT NULL DEFAULT 'notable',
    corrections INTEGER NOT NULL DEFAULT 0, newest_claim INTEGER NOT NULL DEFAULT 0, quoted TEXT NOT NULL DEFAULT '[]',
    PRIMARY KEY (event, route)
) WITHOUT ROWID;
-- Alerts that some destination still awaits. `key` ends with the route's name, and the default route's is
-- empty. Only format 1 used `ready_at`.
CREATE TABLE alerts (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL UNIQUE, ready_at REAL NOT NULL, body BLOB NOT NULL,
    route TEXT NOT NULL DEFAULT ''
);
-- `destination` is a hash, never an address.
CREATE TABLE deliveries (destination TEXT, alert INTEGER, PRIMARY KEY (destination, alert)) WITHOUT ROWID;

-- Links that wait for their page's next edit.
CREATE TABLE pending_links (wiki TEXT, title TEXT, rev_id INTEGER, at INTEGER, links TEXT, PRIMARY KEY (wiki, title, rev_id));
-- Moved and deleted articles. `title` is one that detection knows, and `shown` the page's title now.
CREATE TABLE fates (wiki TEXT, title TEXT, page_id INTEGER, shown TEXT NOT NULL, deleted INTEGER NOT NULL, at INTEGER NOT NULL, PRIMARY KEY (wiki, title));
-- Answers about candidate pages, as JSON.
CREATE TABLE lookups (wiki TEXT, title TEXT, at INTEGER NOT NULL, body BLOB NOT NULL, PRIMARY KEY (wiki, title));
CREATE TABLE gaps (start INTEGER, end INTEGER, cause TEXT NOT NULL, PRIMARY KEY (start, end));

-- The detectors' memory after the edit `seq`. Only a shortcut: it is rebuilt from `edits` when `made_by` differs.
CREATE TABLE checkpoint (made_by TEXT NOT NULL, seq INTEGER NOT NULL, state BLOB NOT NULL);
