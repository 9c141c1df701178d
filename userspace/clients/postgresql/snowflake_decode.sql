-- SPDX-License-Identifier: MIT
-- Decoding and bounds for snowflake ids, for a server that cannot have the extension.
-- It needs PostgreSQL 14 and no privilege, creates only functions, and can be run again.

BEGIN;

-- Put your layout here: the bits of time, dc, worker and sequence, and the epoch in Unix ms.
CREATE OR REPLACE FUNCTION snowflake_layout() RETURNS text
    IMMUTABLE PARALLEL SAFE RETURN '41,5,5,12@1288834974657';

-- Change nothing below this line.

COMMENT ON FUNCTION snowflake_layout() IS 'snowflake_id: the layout of this database''s ids';

CREATE OR REPLACE FUNCTION snowflake_layout_part(part text) RETURNS bigint
    IMMUTABLE STRICT PARALLEL SAFE
    RETURN (regexp_match(snowflake_layout(), '^\s*(\d+),\s*(\d+),\s*(\d+),\s*(\d+)\s*@\s*(\d+)\s*$'))
        [array_position('{time,dc,worker,sequence,epoch}'::text[], part)]::bigint;
COMMENT ON FUNCTION snowflake_layout_part(text) IS
    'snowflake_id: the width of time, dc, worker or sequence, or the epoch';

DO $$
BEGIN
    IF (snowflake_layout_part('time') > 0 AND snowflake_layout_part('time')
        + snowflake_layout_part('dc') + snowflake_layout_part('worker')
        + snowflake_layout_part('sequence') <= 63) IS NOT TRUE THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('%L is not a layout', snowflake_layout()),
            HINT = 'Give four widths, of 63 bits at most, and the epoch in Unix milliseconds, '
                'as in 41,5,5,12@1288834974657. A missing field has the width 0.';
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION snowflake_time_shift() RETURNS integer
    IMMUTABLE PARALLEL SAFE
    RETURN (snowflake_layout_part('dc') + snowflake_layout_part('worker')
        + snowflake_layout_part('sequence'))::integer;
COMMENT ON FUNCTION snowflake_time_shift() IS 'snowflake_id: the number of bits below the time';

-- A number that is negative or too wide is no id. These three give NULL for it.
CREATE OR REPLACE FUNCTION snowflake_time(id bigint) RETURNS timestamptz
    IMMUTABLE PARALLEL SAFE
    RETURN CASE WHEN id >> (snowflake_time_shift() + snowflake_layout_part('time')::integer) = 0
        THEN (timestamp '1970-01-01' + interval '1 millisecond'
            * ((id >> snowflake_time_shift()) + snowflake_layout_part('epoch'))) AT TIME ZONE 'UTC'
    END;
COMMENT ON FUNCTION snowflake_time(bigint) IS 'snowflake_id: when an id was made';

CREATE OR REPLACE FUNCTION snowflake_dc(id bigint) RETURNS integer
    IMMUTABLE PARALLEL SAFE
    RETURN CASE WHEN id >> (snowflake_time_shift() + snowflake_layout_part('time')::integer) = 0
        THEN (id >> (snowflake_layout_part('worker') + snowflake_layout_part('sequence'))::integer)
            % (1::bigint << snowflake_layout_part('dc')::integer)
    END;
COMMENT ON FUNCTION snowflake_dc(bigint) IS 'snowflake_id: the data centre that made an id';

CREATE OR REPLACE FUNCTION snowflake_worker(id bigint) RETURNS integer
    IMMUTABLE PARALLEL SAFE
    RETURN CASE WHEN id >> (snowflake_time_shift() + snowflake_layout_part('time')::integer) = 0
        THEN (id >> snowflake_layout_part('sequence')::integer)
            % (1::bigint << snowflake_layout_part('worker')::integer)
    END;
COMMENT ON FUNCTION snowflake_worker(bigint) IS 'snowflake_id: the worker that made an id';

-- The bounds are computed as numeric, which also holds infinity, and then cut to a bigint.
CREATE OR REPLACE FUNCTION snowflake_min_id("time" timestamptz) RETURNS bigint
    IMMUTABLE STRICT PARALLEL SAFE
    RETURN least(9223372036854775807, greatest(0,
        (floor(extract(epoch FROM "time" AT TIME ZONE 'UTC') * 1000)
            - snowflake_layout_part('epoch')) * (1::bigint << snowflake_time_shift())));
COMMENT ON FUNCTION snowflake_min_id(timestamptz) IS 'snowflake_id: the lowest id of a millisecond';

CREATE OR REPLACE FUNCTION snowflake_max_id("time" timestamptz) RETURNS bigint
    IMMUTABLE STRICT PARALLEL SAFE
    RETURN least(9223372036854775807, greatest(-1,
        (floor(extract(epoch FROM "time" AT TIME ZONE 'UTC') * 1000)
            - snowflake_layout_part('epoch') + 1) * (1::bigint << snowflake_time_shift()) - 1));
COMMENT ON FUNCTION snowflake_max_id(timestamptz) IS 'snowflake_id: the highest id of a millisecond';

COMMIT;
