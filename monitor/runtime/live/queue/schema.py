"""The queue's tables."""

SCHEMA = """
    pragma secure_delete = on;

    create table if not exists incidents (
        id text primary key,
        title text,
        kind text,
        is_critical integer,
        score real,
        in_group text,
        began text,
        alert text,  -- the last that fired
        words text,  -- that a search looks through
        ended text,
        ended_by text,  -- null while it is open
        touched_at real,  -- by the wall clock
        verdict text
    );
    create index if not exists by_priority on incidents (ended_by is null, is_critical desc, score desc);
    create index if not exists by_age on incidents (touched_at) where ended_by is not null;

    -- The entity of an incident about events. An alert may be held back, so this row can come before the incident's.
    create table if not exists subjects (
        incident text primary key,
        field text,
        digest integer,
        number integer,  -- of its first flagged event
        flagged integer default 1,
        is_gathered integer default 0,
        events text default '[]'
    );
    create index if not exists to_gather on subjects (is_gathered) where not is_gathered;

    -- The digests of the ids of its flagged events, which a verdict is about.
    create table if not exists flagged (incident text, event integer, primary key (incident, event)) without rowid;

    -- The cards, devices, merchants and the like of those events.
    create table if not exists links (
        incident text,
        field text,
        digest integer,
        value text,
        primary key (incident, field, digest)
    ) without rowid;
    create index if not exists by_entity on links (field, digest);

    create trigger if not exists drop_subject after delete on incidents begin
        delete from subjects where incident = old.id;
    end;
    create trigger if not exists drop_details after delete on subjects begin
        delete from flagged where incident = old.incident;
        delete from links where incident = old.incident;
    end;
"""
