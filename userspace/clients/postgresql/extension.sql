-- SPDX-License-Identifier: MIT
-- The start of the extension's script. The Makefile appends snowflake_decode.sql.
\echo Use "CREATE EXTENSION snowflake_id" to load this file. \quit

-- Take over the functions of snowflake_decode.sql, and a snowflake_id() that reads the text
-- device, so that the defaults, views and indexes that use them stay as they are.
DO $$
DECLARE
    earlier record;
BEGIN
    FOR earlier IN
        SELECT p.oid::regprocedure AS name, r.rolsuper,
            p.prosrc LIKE '%/dev/snowflake-text%'
                OR obj_description(p.oid, 'pg_proc') LIKE 'snowflake\_id: %' AS ours
        FROM pg_proc p JOIN pg_roles r ON r.oid = p.proowner
            JOIN pg_namespace n ON n.oid = p.pronamespace
        WHERE n.nspname = current_schema() AND p.oid IN (
            SELECT to_regprocedure(format('%I.snowflake_%s', current_schema(), f))
            FROM unnest('{id(),layout(),layout_part(text),time_shift(),time(int8),dc(int8),
                worker(int8),min_id(timestamptz),max_id(timestamptz)}'::text[]) AS f)
    LOOP
        IF earlier.ours IS NOT TRUE THEN
            RAISE duplicate_function USING
                MESSAGE = format('there is already a function %s, of another origin', earlier.name),
                HINT = 'Rename it, or create the extension in another schema.';
        ELSIF NOT earlier.rolsuper THEN
            RAISE insufficient_privilege USING
                MESSAGE = format('the function %s does not belong to a superuser', earlier.name),
                HINT = format('Check it, and run: ALTER FUNCTION %s OWNER TO CURRENT_USER',
                    earlier.name);
        END IF;
        EXECUTE format('ALTER EXTENSION snowflake_id ADD FUNCTION %s', earlier.name);
    END LOOP;
END
$$;

CREATE OR REPLACE FUNCTION snowflake_id() RETURNS bigint
    VOLATILE PARALLEL RESTRICTED LANGUAGE c AS 'MODULE_PATHNAME', 'pg_snowflake_id';
COMMENT ON FUNCTION snowflake_id() IS 'snowflake_id: a new id';

CREATE FUNCTION snowflake_ids(n bigint) RETURNS SETOF bigint
    VOLATILE STRICT PARALLEL RESTRICTED LANGUAGE c AS 'MODULE_PATHNAME', 'pg_snowflake_ids';
COMMENT ON FUNCTION snowflake_ids(bigint) IS 'snowflake_id: n new ids, in increasing order';

CREATE FUNCTION snowflake_host_layout() RETURNS text
    STABLE LANGUAGE c AS 'MODULE_PATHNAME', 'pg_snowflake_host_layout';
COMMENT ON FUNCTION snowflake_host_layout() IS 'snowflake_id: the layout of this host''s ids';

-- The database keeps the layout, so that a standby decodes alike with no source of its own.
DO $$
BEGIN
    IF to_regprocedure(format('%I.snowflake_layout()', current_schema())) IS NULL THEN
        EXECUTE format('CREATE FUNCTION snowflake_layout() RETURNS text '
            'IMMUTABLE PARALLEL SAFE RETURN %L', snowflake_host_layout());
    END IF;
END
$$;
