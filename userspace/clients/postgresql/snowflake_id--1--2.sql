-- SPDX-License-Identifier: MIT
-- Makes the layout travel with a dump.
\echo Use "ALTER EXTENSION snowflake_id UPDATE" to load this file. \quit

-- pg_dump leaves out an extension's functions, snowflake_layout() too. It keeps the extension's
-- comment, which a restore sets before it makes any table. So the comment repeats the layout.
-- This table's row does too, for a dump without comments. It arrives too late for a generated
-- column, but in time to make the restore fail.
CREATE TABLE snowflake_dumped_layout (layout text NOT NULL);
ALTER TABLE snowflake_dumped_layout REPLICA IDENTITY FULL;
GRANT SELECT ON snowflake_dumped_layout TO PUBLIC;
INSERT INTO snowflake_dumped_layout VALUES (snowflake_layout());
SELECT pg_extension_config_dump('snowflake_dumped_layout', '');

-- Takes over a dump's layout, if one is given, and brings both copies up to date.
CREATE FUNCTION snowflake_keep_layout(dumped text) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    extension oid;
    home regnamespace;
    layout text;
    dependent text;
    said text;
    wanted text;
BEGIN
    SELECT oid, extnamespace INTO extension, home FROM pg_extension WHERE extname = 'snowflake_id';
    EXECUTE format('SELECT %s.snowflake_layout()', home) INTO layout;
    layout := regexp_replace(layout, '\s', '', 'g');

    IF dumped <> layout THEN
        WITH members AS (SELECT classid, objid FROM pg_depend
            WHERE refclassid = 'pg_extension'::regclass AND refobjid = extension AND deptype = 'e')
        SELECT pg_describe_object(classid, objid, objsubid) INTO dependent FROM pg_depend
            WHERE refclassid = 'pg_proc'::regclass AND (refclassid, refobjid) IN (TABLE members)
                AND (classid, objid) NOT IN (TABLE members)
                AND NOT (classid = 'pg_trigger'::regclass AND objid IN (SELECT oid FROM pg_trigger
                    WHERE tgrelid = format('%s.snowflake_dumped_layout', home)::regclass));
        IF FOUND THEN
            RAISE object_not_in_prerequisite_state USING
                MESSAGE = format('the dump has the layout %s, and the database %s', dumped, layout),
                DETAIL = format('The database''s is in use, by %s.', dependent),
                HINT = 'Restore into an empty database, with the schema and its comments.';
        END IF;
        layout := dumped;
        EXECUTE format('CREATE OR REPLACE FUNCTION %s.snowflake_layout() RETURNS text '
            'IMMUTABLE PARALLEL SAFE RETURN %L', home, layout);
    END IF;

    EXECUTE format('UPDATE %s.snowflake_dumped_layout SET layout = $1 WHERE layout <> $1', home)
        USING layout;
    said := obj_description(extension, 'pg_extension');
    wanted := regexp_replace(coalesce(said, ''), '; layout \S*$', '') || '; layout ' || layout;
    IF said IS DISTINCT FROM wanted THEN
        EXECUTE format('COMMENT ON EXTENSION snowflake_id IS %L', wanted);
    END IF;
END
$$;
REVOKE ALL ON FUNCTION snowflake_keep_layout(text) FROM PUBLIC;
SELECT snowflake_keep_layout(NULL);

CREATE FUNCTION snowflake_layout_restored() RETURNS trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    EXECUTE format('SELECT %I.snowflake_keep_layout($1)', TG_TABLE_SCHEMA) USING NEW.layout;
    EXECUTE format('DELETE FROM %I.snowflake_dumped_layout', TG_TABLE_SCHEMA);
    RETURN NEW;
END
$$;
CREATE TRIGGER restored BEFORE INSERT ON snowflake_dumped_layout
    FOR EACH ROW EXECUTE FUNCTION snowflake_layout_restored();
ALTER TABLE snowflake_dumped_layout ENABLE ALWAYS TRIGGER restored;

CREATE FUNCTION snowflake_layout_changed() RETURNS event_trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    change record;
BEGIN
    FOR change IN
        SELECT e.extnamespace::regnamespace AS home, CASE WHEN p.oid IS NULL
            THEN substring(obj_description(e.oid, 'pg_extension') FROM '; layout ([0-9,@]+)$')
            END AS dumped
        FROM pg_extension e, pg_event_trigger_ddl_commands() c
            LEFT JOIN pg_proc p ON (c.classid, c.objid) = ('pg_proc'::regclass, p.oid)
        WHERE e.extname = 'snowflake_id' AND (
            (c.classid, c.objid) = ('pg_extension'::regclass, e.oid)
            OR (p.pronamespace, p.proname, p.pronargs) = (e.extnamespace, 'snowflake_layout', 0))
    LOOP
        EXECUTE format('SELECT %s.snowflake_keep_layout($1)', change.home) USING change.dumped;
    END LOOP;
END
$$;
CREATE EVENT TRIGGER snowflake_layout_changed ON ddl_command_end
    WHEN TAG IN ('COMMENT', 'CREATE FUNCTION') EXECUTE FUNCTION snowflake_layout_changed();
ALTER EVENT TRIGGER snowflake_layout_changed ENABLE ALWAYS;
