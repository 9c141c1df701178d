-- SPDX-License-Identifier: MIT
-- A column that takes its ids from the database server's host. As a superuser:
-- psql -f ids.sql

-- SECURITY DEFINER lets any role get ids without the right to read other files.
-- VOLATILE makes each row call it.
CREATE FUNCTION snowflake_id() RETURNS bigint
LANGUAGE plpgsql VOLATILE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    RETURN pg_read_file('/dev/snowflake-text')::bigint;
EXCEPTION WHEN internal_error THEN
    -- That is how PostgreSQL reports an errno it does not know. Give clients a
    -- code that they can retry on, 55000.
    RAISE object_not_in_prerequisite_state USING
        MESSAGE = concat('no id: ',
            rtrim(pg_read_file('/sys/class/snowflake/snowflake/state', 0, 64, true), E'\n')),
        DETAIL = SQLERRM;
END
$$;

CREATE TABLE orders (
    id   bigint PRIMARY KEY DEFAULT snowflake_id(),
    item text NOT NULL
);
