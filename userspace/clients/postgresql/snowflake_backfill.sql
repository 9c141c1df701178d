-- SPDX-License-Identifier: MIT
-- Ids for old rows, from their creation times. It needs the extension or snowflake_decode.sql,
-- and no privilege. It can be run again.

BEGIN;

CREATE OR REPLACE FUNCTION snowflake_slot_id("time" timestamptz, dc integer, worker integer,
    n bigint) RETURNS bigint
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE plpgsql SET search_path FROM CURRENT
AS $$
BEGIN
    IF dc >> snowflake_layout_part('dc')::integer <> 0
        OR worker >> snowflake_layout_part('worker')::integer <> 0 THEN
        RAISE invalid_parameter_value USING MESSAGE =
            format('the layout %s has no dc %s worker %s', snowflake_layout(), dc, worker);
    ELSIF "time" < snowflake_time(0) THEN
        RAISE datetime_field_overflow USING MESSAGE =
            format('%s is before the epoch of the ids, %s', "time", snowflake_time(0));
    ELSIF NOT isfinite("time") OR floor(extract(epoch FROM "time") * 1000)
        - snowflake_layout_part('epoch') >= 1::bigint << snowflake_layout_part('time')::integer THEN
        RAISE datetime_field_overflow USING MESSAGE =
            format('%s is after the last time of the ids', "time");
    END IF;
    RETURN ((floor(extract(epoch FROM "time") * 1000)::bigint - snowflake_layout_part('epoch'))
            << snowflake_time_shift())
        + (((dc::bigint << snowflake_layout_part('worker')::integer) + worker)
            << snowflake_layout_part('sequence')::integer)
        + (n & ((1::bigint << snowflake_layout_part('sequence')::integer) - 1));
END
$$;
COMMENT ON FUNCTION snowflake_slot_id IS
    'snowflake_id: the id of a time in a reserved slot, with the low bits of n as its sequence';

CREATE OR REPLACE PROCEDURE snowflake_backfill("table" regclass, id_column name, time_column name,
    dc integer, worker integer, replace_below bigint = 0, batch_size integer = 10000)
    LANGUAGE plpgsql
AS $$
DECLARE
    shift constant integer := snowflake_time_shift();
    last_sequence constant bigint := (1::bigint << snowflake_layout_part('sequence')::integer) - 1;
    last_ms constant bigint := (1::bigint << snowflake_layout_part('time')::integer) - 1;
    slot constant bigint := snowflake_slot_id(snowflake_time(0), dc, worker, 0);
    is_old constant text := format('(t.%I IS NULL OR t.%1$I < %s)', id_column, replace_below);
    key_columns text;
    key_names text;
    row_count bigint;
    timeless bigint;
    earliest timestamptz;
    latest timestamptz;
    ms bigint;
    id bigint;
    ids bigint[];
    -- The next id to give, as its millisecond and its sequence number.
    next_ms bigint := (replace_below + (1::bigint << shift) - 1) >> shift;
    next_sequence bigint := 0;
    -- The column holds nothing from our last id up to here. NULL is no limit.
    taken bigint := 0;
BEGIN
    IF (batch_size > 0 AND replace_below >= 0 AND slot >= 0) IS NOT TRUE THEN
        RAISE invalid_parameter_value USING MESSAGE =
            'give a dc, a worker, a positive batch_size, and a replace_below of 0 or more';
    END IF;
    IF NOT EXISTS (SELECT FROM pg_index
        JOIN pg_attribute ON (attrelid, attnum) = (indrelid, indkey[0])
        WHERE indrelid = "table" AND attname = id_column AND atttypid = 'bigint'::regtype
            AND indisunique AND indisvalid AND indnkeyatts = 1 AND indpred IS NULL) THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE =
            format('%s has no bigint column %I with a valid unique index', "table", id_column);
    END IF;
    SELECT string_agg(format('t.%I', attname), ', ' ORDER BY n),
            string_agg('key' || n, ', ' ORDER BY n) INTO key_columns, key_names
        FROM pg_constraint, unnest(conkey) WITH ORDINALITY AS k(number, n), pg_attribute
        WHERE conrelid = "table" AND contype = 'p' AND (attrelid, attnum) = (conrelid, number);
    IF key_columns IS NULL THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE =
            format('%s has no primary key', "table");
    END IF;

    -- One scan and one sort, so that the time column needs no index.
    IF to_regclass('pg_temp.snowflake_old_rows') IS NOT NULL THEN
        DROP TABLE pg_temp.snowflake_old_rows;
    END IF;
    EXECUTE format('CREATE TEMPORARY TABLE snowflake_old_rows (n, made, %s) AS '
        'SELECT row_number() OVER (ORDER BY t.%I::timestamptz, %s), t.%2$I::timestamptz, %3$s '
        'FROM %s t WHERE %s', key_names, time_column, key_columns, "table", is_old);
    CREATE INDEX ON pg_temp.snowflake_old_rows (n);
    SELECT count(*), count(*) - count(made), min(made), max(made)
        INTO row_count, timeless, earliest, latest FROM pg_temp.snowflake_old_rows;
    IF timeless > 0 THEN
        RAISE null_value_not_allowed USING MESSAGE =
            format('%I is NULL in %s rows of %s', time_column, timeless, "table");
    END IF;
    PERFORM snowflake_slot_id(earliest, dc, worker, 0), snowflake_slot_id(latest, dc, worker, 0);
    COMMIT;

    FOR done IN 0 .. ceil(row_count::numeric / batch_size) - 1 LOOP
        ids := '{}';
        FOR ms IN SELECT floor(extract(epoch FROM made) * 1000) - snowflake_layout_part('epoch')
            FROM pg_temp.snowflake_old_rows
            WHERE n > done::bigint * batch_size AND n <= (done + 1::bigint) * batch_size ORDER BY n
        LOOP
            IF ms > next_ms THEN
                next_ms := ms;
                next_sequence := 0;
            END IF;
            LOOP
                IF next_sequence > last_sequence THEN
                    next_ms := next_ms + 1;
                    next_sequence := 0;
                END IF;
                IF next_ms > last_ms THEN
                    RAISE datetime_field_overflow USING MESSAGE = 'the slot has no ids left';
                END IF;
                id := (next_ms << shift) + slot + next_sequence;
                EXIT WHEN taken IS NULL OR id < taken;
                EXECUTE format('SELECT min(%I) FROM %s WHERE %1$I >= $1', id_column, "table")
                    INTO taken USING id;
                EXIT WHEN taken IS DISTINCT FROM id;
                EXECUTE format('SELECT (max(%I) & $3) + 1 FROM %s WHERE %1$I BETWEEN $1 AND $2',
                    id_column, "table") INTO id USING id, id | last_sequence, last_sequence;
                next_sequence := coalesce(id, next_sequence + 1);
            END LOOP;
            ids := ids || id;
            next_sequence := next_sequence + 1;
        END LOOP;

        -- A join that scans the table for each batch would make the whole quadratic.
        SET LOCAL enable_hashjoin = off;
        SET LOCAL enable_mergejoin = off;
        SET LOCAL enable_seqscan = off;
        EXECUTE format('UPDATE %s t SET %I = $1[o.n - $2] FROM pg_temp.snowflake_old_rows o '
            'WHERE o.n > $2 AND o.n <= $2 + cardinality($1) AND (%s) = (%s) AND %s IS TRUE',
            "table", id_column, key_columns, regexp_replace(key_names, 'key', 'o.key', 'g'), is_old)
            USING ids, done::bigint * batch_size;
        COMMIT;
    END LOOP;
    DROP TABLE pg_temp.snowflake_old_rows;
END
$$;
COMMENT ON PROCEDURE snowflake_backfill IS
    'snowflake_id: gives each row that has no id one of its creation time, in a reserved slot';

COMMIT;
