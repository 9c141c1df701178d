module snowflake-device

go 1.19
