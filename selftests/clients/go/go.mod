module selftests

go 1.19

require snowflake-device v0.0.0

replace snowflake-device => ../../../userspace/clients/go
