# snowflakectl's JSON input.
libjansson-dev
