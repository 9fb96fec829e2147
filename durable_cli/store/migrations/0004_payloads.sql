-- The arguments and results that are too large for `operations`, which then holds "@" and the id. Never updated.
CREATE TABLE payloads (
    run INTEGER NOT NULL,
    id INTEGER NOT NULL,
    base INTEGER,                          -- the payload from which this one differs; NULL if `data` is all of it
    weight INTEGER NOT NULL,               -- what it and its bases take up
    size INTEGER NOT NULL,                 -- what it takes up by itself
    pieces TEXT,                           -- triples: a length of `data`, then a start and a length in the base
    data TEXT NOT NULL,
    PRIMARY KEY (run, id)
);
