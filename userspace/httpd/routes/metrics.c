// SPDX-License-Identifier: MIT
/* GET /metrics */
#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "common/exposition.h"
#include "common/util.h"
#include "lease_metrics.h"
#include "routes.h"

static const int64_t bounds_us[] = {
	10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10000, 25000, 50000, 100000, 250000, 1000000,
};

#define BOUNDS ARRAY_SIZE(bounds_us)

/* Every status that we send. All are shown from the start, so that rate() sees the first. */
static const unsigned int statuses[] = { 200, 400, 401, 404, 405, 409, 413, 429, 503 };

static uint64_t mints[BOUNDS + 1];
static double mint_seconds;

void metrics_observe_mint(int64_t ns)
{
	size_t i = 0;

	while (i < BOUNDS && ns > bounds_us[i] * 1000)
		i++;
	mints[i]++;
	mint_seconds += (double)ns / NS_PER_SEC;
}

static void print_latency(FILE *out)
{
	uint64_t total = 0;

	exposition_family(out, "mint_latency_seconds", "histogram",
			  "Time from a complete request to its Snowflake ids, waits included.");
	for (size_t i = 0; i <= BOUNDS; i++) {
		total += mints[i];
		exposition_sample(out, "mint_latency_seconds_bucket",
				  i < BOUNDS ? TEXT("le=\"%g\"", (double)bounds_us[i] / 1e6) :
					       "le=\"+Inf\"",
				  "%" PRIu64, total);
	}
	exposition_sample(out, "mint_latency_seconds_sum", "", "%.9f", mint_seconds);
	exposition_sample(out, "mint_latency_seconds_count", "", "%" PRIu64, total);
}

static void print_replies(FILE *out)
{
	exposition_family(out, "http_requests_total", "counter", "Requests answered, by status.");
	for (size_t i = 0; i < ARRAY_SIZE(statuses); i++)
		exposition_sample(out, "http_requests_total", TEXT("status=\"%u\"", statuses[i]),
				  "%" PRIu64, replies.sent[statuses[i]]);
}

enum MHD_Result route_metrics(struct request *request)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	bool failed;

	if (!out)
		return MHD_NO;
	exposition_device(out);
	lease_metrics_print(out);
	loans_print_metrics(out);
	print_latency(out);
	print_replies(out);
	failed = ferror(out);
	if (fclose(out) || failed) {
		free(text);
		return MHD_NO;
	}
	return reply(request, MHD_HTTP_OK,
		     response_text("text/plain; version=0.0.4; charset=utf-8", text, size));
}
