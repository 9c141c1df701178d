# SPDX-License-Identifier: MIT
openapi: 3.0.3
info:
  title: snowflake-httpd
  description: Ids from /dev/snowflake, for callers that cannot reach the device.
  version: "1"
  license: {name: MIT}

paths:
  /internal/ids:
    post:
      operationId: makeIds
      summary: Make ids. A retry makes new ones.
      description: A token is needed if the service was started with --token-file.
      security: [{bearer: []}, {}]
      parameters:
        - name: X-Request-Id
          in: header
          description: Sent back, and logged with a 503.
          schema: {type: string, pattern: "^[ -~]{1,128}$"}
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Order"}
      responses:
        "200":
          description: As many ids as asked for. All but uuid4 are in increasing order.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Ids"}
        "400": {$ref: "#/components/responses/Error"}
        "401": {$ref: "#/components/responses/Error"}
        "405": {$ref: "#/components/responses/Error"}
        "413": {$ref: "#/components/responses/Error"}
        "429": {$ref: "#/components/responses/Later"}
        "503": {$ref: "#/components/responses/Later"}

  /internal/loans:
    post:
      operationId: makeLoan
      summary: Lend sequence numbers for a time, for the client to make ids from. A retry is safe.
      description: A token is needed if the service was started with --token-file.
      security: [{bearer: []}, {}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/LoanRequest"}
      responses:
        "200":
          description: A loan that overlaps no other.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Loan"}
        "400": {$ref: "#/components/responses/Error"}
        "401": {$ref: "#/components/responses/Error"}
        "404": {$ref: "#/components/responses/Error"}
        "405": {$ref: "#/components/responses/Error"}
        "409": {$ref: "#/components/responses/Later"}
        "413": {$ref: "#/components/responses/Error"}
        "429": {$ref: "#/components/responses/Later"}
        "503": {$ref: "#/components/responses/Later"}

  /healthz:
    get:
      operationId: getHealth
      summary: 200 only when the generator is ready. Takes no id.
      responses:
        "200":
          description: Ready.
          content:
            application/json:
              schema:
                type: object
                required: [state]
                properties:
                  state: {type: string, enum: [ready]}
        "503": {$ref: "#/components/responses/Later"}
        default: {$ref: "#/components/responses/Error"}

  /status:
    get:
      operationId: getStatus
      summary: The generator's state, whatever it is.
      responses:
        "200":
          description: The state.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Status"}
        default: {$ref: "#/components/responses/Error"}

  /decode:
    get:
      operationId: decodeId
      summary: Take an id, ULID or UUID apart.
      parameters:
        - name: id
          in: query
          required: true
          description: The id alone, or in a URL or a sentence that holds no other.
          schema: {type: string}
        - name: layout
          in: query
          description: >-
            A name that /status lists, WIDTHS@EPOCH, ulid or uuid; or all, for the first of the
            readings. By default that of the site in a URL, else SNOWFLAKE_LAYOUT, else the
            source's, else twitter.
          schema: {type: string, example: "41,10,12@2020-01-01"}
        - name: encoding
          in: query
          schema: {type: string, enum: [dec, hex, base32, base36, base58, zbase32], default: dec}
      responses:
        "200":
          description: Its time and fields.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Decoded"}
        "400": {$ref: "#/components/responses/Error"}
        default: {$ref: "#/components/responses/Error"}

  /metrics:
    get:
      operationId: getMetrics
      summary: Metrics of the source, of its lease and loans, and of this service.
      responses:
        "200":
          description: Prometheus text.
          content: {text/plain: {schema: {type: string}}}
        default: {$ref: "#/components/responses/Error"}

  /openapi.yaml:
    get:
      operationId: getOpenapi
      summary: This file.
      responses:
        "200":
          description: This file.
          content: {application/yaml: {schema: {type: string}}}
        default: {$ref: "#/components/responses/Error"}

  /:
    get:
      operationId: getPage
      summary: A page that makes and decodes ids.
      responses:
        "200":
          description: The page.
          content: {text/html: {schema: {type: string}}}
        default: {$ref: "#/components/responses/Error"}

components:
  securitySchemes:
    bearer: {type: http, scheme: bearer}

  responses:
    Error:
      description: The request is wrong, and will fail again.
      headers:
        X-Request-Id: {required: true, schema: {type: string}}
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    Later:
      description: No ids now. Try again later, or on another host.
      headers:
        X-Request-Id: {required: true, schema: {type: string}}
        Retry-After:
          description: Seconds to wait, where that is known.
          schema: {type: integer, minimum: 1}
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}

  schemas:
    Order:
      type: object
      additionalProperties: false
      properties:
        count: {type: integer, minimum: 1, maximum: 10000, default: 1}
        format:
          type: string
          enum: [number, string]
          description: >-
            A Snowflake id is a number unless this says string, which JavaScript needs.
            The other types are always strings.
        type: {type: string, enum: [snowflake, ulid, uuid7, uuid4], default: snowflake}

    Ids:
      type: object
      required: [ids]
      properties:
        ids:
          type: array
          minItems: 1
          maxItems: 10000
          items:
            oneOf:
              - {type: integer, format: int64, minimum: 0}
              - {type: string}

    LoanRequest:
      type: object
      additionalProperties: false
      required: [now_ms]
      properties:
        now_ms:
          type: integer
          format: int64
          minimum: 0
          description: The client's clock in Unix milliseconds, within 2000 of the service's.
        width:
          type: integer
          minimum: 1
          maximum: 4096
          default: 2
          description: Ids wanted in each millisecond. A longer loan is narrower.
        length_ms:
          type: integer
          minimum: 1
          maximum: 60000
          default: 60000
          description: The loan ends this long after the later of the two clocks, or with the grant.
        start_ms:
          type: integer
          format: int64
          minimum: 0
          description: For a renewal, not_after_ms of the loan in hand. Below now_ms + length_ms.

    Loan:
      type: object
      description: >-
        The client may make each id of this dc and worker whose sequence is at least first_seq and
        below first_seq + width, and whose time is at least not_before_ms and below not_after_ms.
      required: [dc, worker, epoch_ms, time_bits, dc_bits, worker_bits, seq_bits, first_seq, width,
                 not_before_ms, not_after_ms, now_ms]
      properties:
        dc: {type: integer, minimum: 0}
        worker: {type: integer, minimum: 0}
        epoch_ms: {type: integer, format: int64, minimum: 0}
        time_bits: {type: integer, minimum: 1}
        dc_bits: {type: integer, minimum: 0}
        worker_bits: {type: integer, minimum: 0}
        seq_bits: {type: integer, minimum: 1}
        first_seq: {type: integer, minimum: 1}
        width: {type: integer, minimum: 1}
        not_before_ms: {type: integer, format: int64}
        not_after_ms: {type: integer, format: int64}
        now_ms: {type: integer, format: int64, description: The service's clock.}

    Error:
      type: object
      required: [error]
      properties:
        error:
          type: object
          required: [code, message]
          properties:
            code:
              type: string
              enum: [INVALID_REQUEST, INVALID_COUNT, INVALID_ID, INVALID_LAYOUT, UNAUTHORIZED,
                     NOT_FOUND, METHOD_NOT_ALLOWED, BODY_TOO_LARGE, RATE_LIMITED,
                     ID_GENERATOR_UNAVAILABLE, INVALID_WIDTH, INVALID_LENGTH, NOT_LENDING,
                     CLOCK_SKEW, LOANS_EXHAUSTED]
            message: {type: string, description: For people. The wording may change.}
            state:
              type: string
              enum: [cloned, unconfigured, out_of_range, expired, clock_behind, no_device, busy,
                     clock_skew, exhausted]
              description: Why there are no ids, in a 409 or 503. A wait that timed out is busy.
            client_ms: {type: integer, format: int64, description: With CLOCK_SKEW.}
            service_ms: {type: integer, format: int64, description: With CLOCK_SKEW.}

    Status:
      type: object
      required: [state, cause, problem, remedy, source, warnings, device, token_required, decoder]
      properties:
        state:
          type: string
          enum: [ready, cloned, unconfigured, out_of_range, expired, clock_behind, no_device]
        cause: {type: string, nullable: true, description: Why it is not ready.}
        problem: {type: string, nullable: true, description: "In full, as snowflakectl status says."}
        remedy: {type: string, nullable: true, description: What to do about the problem.}
        source:
          type: string
          enum: [device, shm, local, http]
          description: The kind of SNOWFLAKE_DEVICE. The service cannot use http.
        warnings:
          type: array
          description: What an admin should know in any state, as that local is for development.
          items:
            type: object
            required: [problem, remedy]
            properties:
              problem: {type: string}
              remedy: {type: string}
        device:
          type: object
          nullable: true
          required: [now, layout, time_field_ends, grant, behind_ms, resumes, ahead_ms, ids_issued,
                     clock_rollbacks, sequence_overflows, refusals]
          properties:
            now: {$ref: "#/components/schemas/Time"}
            layout: {type: string}
            time_field_ends: {$ref: "#/components/schemas/Time"}
            grant:
              type: object
              nullable: true
              required: [dc, worker, ends]
              properties:
                dc: {type: integer}
                worker: {type: integer}
                ends: {type: string, nullable: true, description: Null if it has no end.}
            behind_ms: {type: integer, format: int64, description: 0 unless it is clock_behind.}
            resumes: {type: string, nullable: true, description: When clock_behind ends.}
            ahead_ms:
              type: integer
              description: How far ids are ahead of the clock under max_ahead_ms.
            ids_issued: {type: integer, format: int64}
            clock_rollbacks: {type: integer, format: int64}
            sequence_overflows: {type: integer, format: int64}
            refusals:
              type: object
              description: Refused reads by all programs of the host, for each state.
              additionalProperties: {type: integer, format: int64}
        loans:
          type: object
          nullable: true
          description: Null unless the source lends. Widths are in sequence numbers.
          required: [lendable_width, long_width, short_width, made, refusals]
          properties:
            lendable_width: {type: integer}
            long_width: {type: integer, description: Lent for more than a second.}
            short_width: {type: integer, description: Lent for a second or less.}
            made: {type: integer, format: int64, description: "Loans made, renewals included."}
            refusals:
              type: object
              description: By this process, for clock_skew, share and exhausted.
              additionalProperties: {type: integer, format: int64}
        token_required: {type: boolean}
        version: {type: string, description: As snowflake-httpd --version prints it.}
        decoder:
          type: object
          required: [layouts, encodings]
          properties:
            layouts: {type: array, items: {type: string}}
            encodings: {type: array, items: {type: string}}

    Decoded:
      type: object
      required: [id, layout, site_layout, bits, unix_ms, time, fields, readings]
      properties:
        id: {type: string, description: A Snowflake id is in decimal.}
        layout: {type: string, description: "The layout used, or ulid, uuid7 and so on."}
        site_layout:
          type: string
          nullable: true
          description: The layout of the site in whose URL the id stood, whether or not it was used.
        bits: {type: integer, enum: [64, 128]}
        unix_ms: {type: integer, format: int64, nullable: true}
        time: {type: string, nullable: true, description: Null for a UUID that holds no time.}
        fields:
          type: array
          description: From the high bits down. A folded field repeats bits of the others.
          items:
            type: object
            required: [name, role, shift, bits, value, binary]
            properties:
              name: {type: string}
              role:
                type: string
                enum: [unused, time, slot, sequence, random, format, folded]
              shift: {type: integer, description: The number of its lowest bit.}
              bits: {type: integer}
              value: {type: string, description: "Decimal, or hex after 0x."}
              binary: {type: string, pattern: "^[01]*$"}
        readings:
          type: array
          description: A 64-bit id's time under each built-in layout, the plausible ones first.
          items:
            type: object
            required: [layout, unix_ms, time, plausible]
            properties:
              layout: {type: string}
              unix_ms: {type: integer, format: int64}
              time: {$ref: "#/components/schemas/Time"}
              plausible: {type: boolean}

    Time: {type: string, example: "2026-03-01T08:30:00.250Z"}
