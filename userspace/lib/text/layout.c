// SPDX-License-Identifier: MIT
/* Layouts by name or by widths, and the time arithmetic on them. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include <snowflake.h>

#include "base/fields.h"
#include "base/text.h"
#include "libsnowflake/times.h"

#define MAX_TICK_MS 86400000
/* Fewer bits of milliseconds last three days at most. */
#define MIN_USUAL_TIME_BITS 28
#define EXAMPLE		    "41,5,5,12@2020-01-01"

static const struct {
	const char *name, *spec;
} built_in[] = {
	{ "twitter", "41,5,5,12@1288834974657" },
	{ "discord", "time:42,worker:5,process:5,sequence:12@1420070400000" },
	{ "instagram", "time:41,shard:13,sequence:10@1314220021721" },
	{ "mastodon", "time:48,tail:16@0" },
	{ "sonyflake", "time:39x10ms,sequence:8,machine:16@1409529600000" },
	{ "sonyflake2", "time:39x10ms,sequence:8,machine:16@1735689600000" },
	{ "tsid", "42,10,12@1577836800000" },
	{ "seata", "worker:10,time:41,sequence:12@1588435200000" },
};

/* The names of two, three and four bare widths. */
static const char *const usual_names[][4] = {
	[2] = { "timestamp", "sequence" },
	[3] = { "timestamp", "node", "sequence" },
	[4] = { "timestamp", "dc", "worker", "sequence" },
};

/* A field is a key in JSON, so it cannot have the name of another key. */
static const char *const kept_names[] = {
	"id",	"time",	  "timestamp", "unix_ms", "age_ms", "layout",
	"sign", "unused", "count",     "error",	  "kind",
};

const char *snowflake_layout_name(size_t index)
{
	return index < ARRAY_SIZE(built_in) ? built_in[index].name : NULL;
}

static bool is_time(const char *name)
{
	return !strcmp(name, "time") || !strcmp(name, "timestamp");
}

/* Steps over @mark, and any spaces around it. */
static bool take_mark(struct span *span, const char *mark)
{
	bool found;

	while (snowflake_span_take(span, " "))
		;
	found = snowflake_span_take(span, mark);
	while (snowflake_span_take(span, " "))
		;
	return found;
}

static int take_field(struct span *span, struct snowflake_layout *layout,
		      struct snowflake_cause *cause)
{
	struct snowflake_field *field = &layout->fields[layout->field_count++];
	int64_t bits, tick, unit;

	if (span->at < span->end && is_letter(*span->at)) {
		for (size_t n = 0; span->at < span->end && n < sizeof(field->name) - 1; n++) {
			if (!is_letter(*span->at) && !is_digit(*span->at) && *span->at != '_')
				break;
			field->name[n] = to_lower(*span->at++);
		}
		if (!take_mark(span, ":"))
			return refuse(
				cause, EINVAL,
				"a field is NAME:WIDTH; a name has up to 15 of a-z, 0-9 and _");
	}
	if (!snowflake_span_number(span, &bits) || bits > 64)
		return refuse(cause, EINVAL, "field %u needs a width from 0 to 64, as in " EXAMPLE,
			      layout->field_count);
	field->bits = (uint8_t)bits;
	if (!snowflake_span_take(span, "x"))
		return 0;
	if (*field->name ? !is_time(field->name) : layout->field_count > 1)
		return refuse(cause, EINVAL, "only the time field has a tick");
	snowflake_span_number(span, &tick);
	unit = snowflake_span_take(span, "ms") ? 1 : snowflake_span_take(span, "s") ? 1000 : 0;
	if (!tick || !unit || tick > MAX_TICK_MS / unit)
		return refuse(cause, EINVAL, "a tick is 1 ms to a day, as in 39x10ms or 28x1s");
	layout->tick_ms = (uint32_t)(tick * unit);
	snprintf(field->name, sizeof(field->name), "time");
	return 0;
}

/* Descriptions of layouts often list the sign bit, which is always zero. */
static bool is_sign(const struct snowflake_field *field)
{
	return *field->name ? !strcmp(field->name, "sign") || !strcmp(field->name, "unused") :
			      field->bits == 1;
}

/* In 10,41,12 the time is surely the second width, although bare widths start with it. */
static bool time_seems_second(const struct snowflake_field *fields)
{
	return fields[0].bits < MIN_USUAL_TIME_BITS && fields[1].bits >= MIN_USUAL_TIME_BITS;
}

static int name_fields(struct snowflake_layout *layout, struct snowflake_cause *cause)
{
	struct snowflake_field *fields = layout->fields;
	unsigned int count = layout->field_count, named = 0;
	struct snowflake_field *time = fields;

	while (time < fields + count && !is_time(time->name))
		time++;
	if (time == fields + count && *fields->name)
		return refuse(cause, EINVAL, "one field must be named time");
	if (time == fields + count)
		time = fields;
	snprintf(time->name, sizeof(time->name), "timestamp");
	time->role = SNOWFLAKE_ROLE_TIME;
	for (unsigned int i = 0; i < count; i++)
		named += *fields[i].name != '\0';
	if (count < 2 || (named < count && (named > 1 || count > 4 || time != fields)))
		return refuse(
			cause, EINVAL,
			"give 2 to 4 widths, or name each, as in time:41,shard:13,sequence:10");

	for (unsigned int i = 0; i < count; i++) {
		char *name = fields[i].name;

		if (!*name)
			snprintf(name, sizeof(fields->name), "%s", usual_names[count][i]);
		for (size_t j = 0; j < ARRAY_SIZE(kept_names) && fields + i != time; j++)
			if (!strcmp(name, kept_names[j]))
				return refuse(cause, EINVAL, "the name '%s' is taken", name);
		for (unsigned int j = 0; j < i; j++)
			if (!strcmp(name, fields[j].name))
				return refuse(cause, EINVAL, "two fields are named '%s'", name);
	}
	return 0;
}

static int place_fields(struct snowflake_layout *layout, unsigned int sign_bits,
			struct snowflake_cause *cause)
{
	unsigned int shift = 0;

	for (unsigned int i = layout->field_count; i--;) {
		struct snowflake_field *field = &layout->fields[i];
		bool counts = !strcmp(field->name, "sequence") || !strcmp(field->name, "seq") ||
			      !strcmp(field->name, "tail");

		if (field->role != SNOWFLAKE_ROLE_TIME)
			field->role = counts ? SNOWFLAKE_ROLE_SEQUENCE : SNOWFLAKE_ROLE_SLOT;
		field->shift = (uint8_t)shift;
		shift += field->bits;
	}
	shift += sign_bits;
	if (shift > 64)
		return refuse(cause, EINVAL, "the widths add up to %u bits; an id has 64", shift);
	if (!time_field(layout)->bits)
		return refuse(cause, EINVAL, "the time field has no bits");
	return 0;
}

/* Writes the shortest spec that gives this layout again. */
static void spell(struct snowflake_layout *layout)
{
	unsigned int count = layout->field_count;
	char *at = layout->name, *end = at + sizeof(layout->name);
	char epoch[SNOWFLAKE_TIME_SIZE];
	bool usual = count <= 4;
	int64_t again;

	for (unsigned int i = 0; usual && i < count; i++)
		usual = !strcmp(layout->fields[i].name, usual_names[count][i]);
	for (unsigned int i = 0; i < count; i++) {
		const struct snowflake_field *field = &layout->fields[i];
		bool time = field->role == SNOWFLAKE_ROLE_TIME, bare = usual;

		if (bare && time && layout->tick_ms == 1)
			bare = field->bits > 1 && !time_seems_second(field);
		at += snprintf(at, (size_t)(end - at), "%s%s%s%u", i ? "," : "",
			       bare ? "" :
			       time ? "time" :
				      field->name,
			       bare ? "" : ":", field->bits);
		if (time && layout->tick_ms != 1)
			at += snprintf(at, (size_t)(end - at), "x%ums", layout->tick_ms);
	}
	snprintf(epoch, sizeof(epoch), "%" PRId64, layout->epoch_ms);
	if (snowflake_parse_time(epoch, &again, NULL))
		snowflake_format_time(layout->epoch_ms, epoch);
	snprintf(at, (size_t)(end - at), "@%s", epoch);

	for (size_t i = 0; i < ARRAY_SIZE(built_in); i++)
		if (!strcmp(layout->name, built_in[i].spec))
			strncpy(layout->name, built_in[i].name, sizeof(layout->name) - 1);
}

static int complete(struct snowflake_layout *draft, unsigned int sign_bits,
		    struct snowflake_layout *layout, struct snowflake_cause *cause)
{
	if (name_fields(draft, cause) || place_fields(draft, sign_bits, cause))
		return -EINVAL;
	spell(draft);
	*layout = *draft;
	return 0;
}

static int parse_epoch(struct span span, int64_t *epoch_ms, struct snowflake_cause *cause)
{
	struct span rest = span;
	struct snowflake_cause inner;
	int64_t number;
	size_t digits = snowflake_span_number(&rest, &number);
	char text[64];

	if ((digits == 9 || digits == 10) && number && rest.at == rest.end)
		return refuse(cause, EINVAL,
			      "the epoch looks like Unix seconds; write @%" PRId64 "000", number);
	if (span_length(span) >= sizeof(text))
		return refuse(cause, EINVAL, "the epoch is too long to be a time");
	snprintf(text, sizeof(text), "%.*s", (int)span_length(span), span.at);
	if (snowflake_parse_time(text, epoch_ms, &inner))
		return refuse(cause, EINVAL, "the epoch: %s", inner.text);
	return 0;
}

/* @rest follows field number @listed, where a comma or the epoch should. */
static int refuse_rest(struct span rest, unsigned int listed, struct snowflake_cause *cause)
{
	bool has_epoch = memchr(rest.at, '@', span_length(rest));

	if (rest.at == rest.end)
		return refuse(cause, EINVAL, "the widths need an epoch after them, as in " EXAMPLE);
	if (rest.at[-1] == ' ' && (is_digit(*rest.at) || is_letter(*rest.at)))
		return refuse(cause, EINVAL,
			      "put commas between the widths%s, not spaces: " EXAMPLE,
			      has_epoch ? "" : " and @ before the epoch");
	return refuse(cause, EINVAL, "field %u must be followed by a comma or @, as in " EXAMPLE,
		      listed);
}

int snowflake_parse_layout(const char *text, struct snowflake_layout *layout,
			   struct snowflake_cause *cause)
{
	struct span span = snowflake_span_trim(text, strlen(text));
	struct snowflake_layout draft = { .tick_ms = 1 };
	unsigned int listed = 0, sign_bits = 0;

	for (size_t i = 0; i < ARRAY_SIZE(built_in); i++)
		if (snowflake_span_is(span, built_in[i].name))
			span = snowflake_span_trim(built_in[i].spec, strlen(built_in[i].spec));
	if (span.at == span.end ||
	    (!is_digit(*span.at) && !memchr(span.at, ':', span_length(span))))
		return refuse(
			cause, EINVAL, "unknown layout; choose %s, or give widths and an epoch: %s",
			"twitter, discord, instagram, mastodon, sonyflake, sonyflake2, tsid or seata",
			EXAMPLE);
	do {
		if (draft.field_count == SNOWFLAKE_MAX_FIELDS)
			return refuse(cause, EINVAL, "a layout has at most %d fields",
				      SNOWFLAKE_MAX_FIELDS);
		if (take_field(&span, &draft, cause))
			return -EINVAL;
		if (!listed++ && is_sign(draft.fields)) {
			sign_bits = draft.fields->bits;
			draft = (struct snowflake_layout){ .tick_ms = 1 };
		}
	} while (take_mark(&span, ",") || take_mark(&span, "/"));

	if (!take_mark(&span, "@"))
		return refuse_rest(span, listed, cause);
	if (!*draft.fields[0].name && !*draft.fields[1].name && time_seems_second(draft.fields))
		return refuse(cause, EINVAL, "%s; name the fields, as in node:10,time:41,seq:12",
			      "bare widths start with the time, and this one has too few bits");
	return parse_epoch(span, &draft.epoch_ms, cause) ?:
							   complete(&draft, sign_bits, layout, cause);
}

int snowflake_layout_from_info(const struct snowflake_info *info, struct snowflake_layout *layout)
{
	struct snowflake_layout draft = {
		.epoch_ms = info->epoch_ms,
		.tick_ms = 1,
		.field_count = 4,
		.fields = { { .bits = info->time_bits },
			    { .bits = info->dc_bits },
			    { .bits = info->worker_bits },
			    { .bits = info->seq_bits } },
	};

	return info->epoch_ms < 0 ? -EINVAL : complete(&draft, 0, layout, NULL);
}

int snowflake_id_time(const struct snowflake_layout *layout, uint64_t id, int64_t *unix_ms,
		      struct snowflake_cause *cause)
{
	const struct snowflake_field *time = time_field(layout);
	uint64_t ticks = id >> time->shift & low_bits(time->bits);
	int64_t ms;

	if (id > low_bits(layout_bits(layout)))
		return refuse(cause, EOVERFLOW, "too large: ids of layout %s have %u bits",
			      layout->name, layout_bits(layout));
	if (__builtin_mul_overflow(ticks, layout->tick_ms, &ms) ||
	    __builtin_add_overflow(ms, layout->epoch_ms, &ms))
		return refuse(cause, EOVERFLOW, "too large: its time does not fit in 64 bits");
	*unix_ms = ms;
	return 0;
}

int snowflake_bounds(const struct snowflake_layout *layout, int64_t from_ms, int64_t to_ms,
		     uint64_t *low, uint64_t *high, struct snowflake_cause *cause)
{
	const struct snowflake_field *time = layout->fields;
	uint64_t first = 0, last, top = low_bits(time->bits);
	char text[SNOWFLAKE_TIME_SIZE];

	if (time != time_field(layout))
		return refuse(
			cause, EINVAL,
			"ids of layout %s do not sort by time, so no range of them is a range of time",
			layout->name);
	if (to_ms < from_ms)
		return refuse(cause, EINVAL, "the range ends before it starts");
	if (to_ms < layout->epoch_ms)
		return refuse(cause, ERANGE, "the range ends before the layout's epoch, %s",
			      snowflake_format_time(layout->epoch_ms, text));
	if (from_ms > layout->epoch_ms)
		first = (uint64_t)(from_ms - layout->epoch_ms) / layout->tick_ms;
	last = (uint64_t)(to_ms - layout->epoch_ms) / layout->tick_ms;
	if (first > top)
		return refuse(cause, ERANGE, "the range starts after the time field ends, %s",
			      snowflake_format_time(layout->epoch_ms +
							    (int64_t)(top + 1) * layout->tick_ms,
						    text));
	*low = first << time->shift;
	*high = (last < top ? last : top) << time->shift | low_bits(time->shift);
	return 0;
}
