module bench

go 1.19

// ../../bench/build.mk says where these are.
require (
	github.com/google/uuid v1.6.0
	snowflake-device v0.0.0
)
