// SPDX-License-Identifier: MIT
/* POST /internal/loans, and what /status and /metrics say about loans. */
#include <inttypes.h>

#include "common/exposition.h"
#include "common/log.h"
#include "httpd/server/access.h"
#include "httpd/server/device.h"
#include "httpd/server/log_limit.h"
#include "params.h"
#include "refusal.h"
#include "routes.h"

/* Against the rate limit, a request counts as this many ids, even if it is refused. */
#define REQUEST_COST 100

enum cause {
	CLOCK_SKEW,
	SHARE,
	EXHAUSTED,
	CAUSES
};

static const char *const cause_names[] = { "clock_skew", "share", "exhausted" };
static uint64_t refusals[CAUSES];

static json_t *loan_json(const struct loan *loan)
{
	const struct {
		const char *key;
		json_int_t value;
	} fields[] = {
		{ "dc", loan->dc },
		{ "worker", loan->worker },
		{ "epoch_ms", loan->layout.epoch_ms },
		{ "time_bits", loan->layout.time_bits },
		{ "dc_bits", loan->layout.dc_bits },
		{ "worker_bits", loan->layout.worker_bits },
		{ "seq_bits", loan->layout.seq_bits },
		{ "first_seq", loan->first_seq },
		{ "width", loan->width },
		{ "not_before_ms", loan->not_before_ms },
		{ "not_after_ms", loan->not_after_ms },
		{ "now_ms", loan->now_ms },
	};
	json_t *body = json_object();

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		if (json_object_set_new(body, fields[i].key, json_integer(fields[i].value))) {
			json_decref(body);
			return NULL;
		}
	}
	return body;
}

static enum MHD_Result refuse_skew(struct request *request, int64_t client_ms, int64_t service_ms)
{
	const char *message = TEXT(
		"the client's clock shows %s and the service's %s; correct the wrong one, since they may differ by %d ms at most",
		TIME_TEXT(client_ms), TIME_TEXT(service_ms), LOAN_MAX_SKEW_MS);

	refusals[CLOCK_SKEW]++;
	return reply(request, MHD_HTTP_CONFLICT,
		     response_json(json_pack("{s:{s:s,s:s,s:s,s:I,s:I}}", "error", "code",
					     "CLOCK_SKEW", "message", message, "state",
					     "clock_skew", "client_ms", (json_int_t)client_ms,
					     "service_ms", (json_int_t)service_ms)));
}

/* Short loans end within a second, so it is worth asking again that soon. */
static enum MHD_Result refuse_share(struct request *request)
{
	struct MHD_Response *response = response_error(
		"RATE_LIMITED", "this token holds its whole share of what the service lends");

	refusals[SHARE]++;
	return reply(request, MHD_HTTP_TOO_MANY_REQUESTS, response_retry_after(response, 1));
}

static enum MHD_Result refuse_exhausted(struct request *request)
{
	static const char message[] = "every sequence number is lent; add a replica";
	struct MHD_Response *response =
		response_json(json_pack("{s:{s:s,s:s,s:s}}", "error", "code", "LOANS_EXHAUSTED",
					"message", message, "state", "exhausted"));

	refusals[EXHAUSTED]++;
	if (log_limit_allows())
		log_line(LOG_WARNING, "%s", message);
	return reply(request, MHD_HTTP_SERVICE_UNAVAILABLE, response_retry_after(response, 1));
}

enum MHD_Result route_loans(struct request *request)
{
	struct params_error error;
	struct loan_request wish;
	struct loan loan;
	int64_t wait_ns;
	int err;

	if (!params_parse_loan(&wish, request->body, request->body_size, &error))
		return bad_request(request, error.code, error.message);
	wait_ns = access_charge(request, REQUEST_COST);
	if (wait_ns)
		return refuse_rate(request, wait_ns);
	access_limit_loan(request, &wish);

	err = device_lend(&wish, &loan);
	switch (err) {
	case 0:
		return reply(request, MHD_HTTP_OK, response_json(loan_json(&loan)));
	case -EOPNOTSUPP:
		return reply_error(
			request, MHD_HTTP_NOT_FOUND, "NOT_LENDING",
			"this service does not lend; its source must be a shm: file that was made with SNOWFLAKE_PARAMETERS=lend=1");
	case -EL2NSYNC:
		return refuse_skew(request, wish.now_ms, loan.now_ms);
	case -EDQUOT:
		return refuse_share(request);
	case -ENOSPC:
		return refuse_exhausted(request);
	default:
		return refuse_for_device(request, err);
	}
}

json_t *loans_status(void)
{
	struct loan_usage usage;
	json_t *refused;

	if (device_loan_usage(&usage))
		return NULL;
	refused = json_object();
	for (int i = 0; i < CAUSES; i++)
		json_object_set_new(refused, cause_names[i], json_integer(refusals[i]));
	return json_pack("{s:I,s:I,s:I,s:I,s:o}", "lendable_width", (json_int_t)usage.lendable,
			 "long_width", (json_int_t)usage.lent_long, "short_width",
			 (json_int_t)usage.lent_short, "made", (json_int_t)usage.loans, "refusals",
			 refused);
}

void loans_print_metrics(FILE *out)
{
	struct loan_usage usage;

	if (device_loan_usage(&usage))
		return;
	exposition_metric(out, "loans_total", "counter", "Loans made, renewals included.", "",
			  "%" PRIu64, usage.loans);
	exposition_metric(out, "loan_lendable_width", "gauge",
			  "Sequence numbers that the source keeps for loans.", "", "%u",
			  usage.lendable);
	exposition_family(out, "loan_lent_width", "gauge",
			  "Sequence numbers in loans; a short loan lasts a second at most.");
	exposition_sample(out, "loan_lent_width", "term=\"long\"", "%u", usage.lent_long);
	exposition_sample(out, "loan_lent_width", "term=\"short\"", "%u", usage.lent_short);
	exposition_family(out, "loan_refusals_total", "counter",
			  "Loans that were refused although the generator was ready.");
	for (int i = 0; i < CAUSES; i++)
		exposition_sample(out, "loan_refusals_total", TEXT("cause=\"%s\"", cause_names[i]),
				  "%" PRIu64, refusals[i]);
}
