// SPDX-License-Identifier: MIT
/* Seeded properties of the reader and the audit. */
#include <inttypes.h>

#include <kselftest_harness.h>
#include <libsnowflake.h>

#include "seeded.h"

#define ROWS 40

struct file {
	char bytes[16384];
	size_t size, at;
	int err_at_end;
};

/* A pipe may cut its data anywhere. */
static ssize_t dribble(void *context, void *buf, size_t size)
{
	struct file *file = context;
	size_t count = 1 + below(below(2) ? 3 : 100);

	if (!below(20))
		return -EINTR;
	if (file->at == file->size)
		return file->err_at_end;
	count = count < size ? count : size;
	count = count < file->size - file->at ? count : file->size - file->at;
	memcpy(buf, file->bytes + file->at, count);
	file->at += count;
	return count;
}

/* @width is 1, or 2 for UTF-16. */
static void append(struct file *file, const char *text, size_t width, bool big)
{
	for (; *text; text++, file->size += width)
		file->bytes[file->size + (width == 2 && big)] = *text;
}

TEST(text_in_any_form_and_any_pieces)
{
	static const char *const ends[] = { "\n", "\r\n", "\r" };

	for (int round = 0; round < 1000; round++) {
		const char *end = ends[below(3)], delimiter = ",;\t|"[below(4)];
		bool csv = below(2), big = below(2);
		size_t width = 1 + below(2);
		struct snowflake_reader *reader;
		struct snowflake_item item;
		struct file file = { 0 };
		uint64_t ids[ROWS], id;
		char line[128];

		if (below(2))
			append(&file,
			       width == 1 ? "\xef\xbb\xbf" :
			       big	  ? "\xfe\xff" :
					    "\xff\xfe",
			       1, 0);
		sprintf(line, "\"a%cb\"%cID%cz%s", delimiter, delimiter, delimiter, end);
		append(&file, csv ? line : "", width, big);
		for (int i = 0; i < ROWS; i++) {
			ids[i] = any_id();
			if (csv)
				sprintf(line, "\"x\"\"%c7%s\"%c%" PRIu64 "%c5\" disk", delimiter,
					end, delimiter, ids[i], delimiter);
			else
				sprintf(line, " %s\"%" PRIu64 "\",", end, ids[i]);
			append(&file, line, width, big);
			append(&file, i < ROWS - 1 || below(2) ? end : "", width, big);
		}

		ASSERT_EQ(0,
			  snowflake_reader_open(&reader, csv, csv ? "id" : NULL, dribble, &file));
		for (int i = 0; i < ROWS; i++) {
			ASSERT_EQ(0, snowflake_reader_next(reader, &item, NULL));
			ASSERT_EQ(2U * i + 2, item.line);
			ASSERT_EQ(0, snowflake_parse_id(item.text, item.length, 0, &id, NULL));
			ASSERT_EQ(ids[i], id);
		}
		ASSERT_EQ(0, snowflake_reader_next(reader, &item, NULL));
		ASSERT_EQ(NULL, item.text);
		snowflake_reader_close(reader);
	}
}

TEST(a_quoted_cell_may_hold_what_looks_like_rows)
{
	struct file file = { .bytes =
				     "id,note\n1724551110972293162,\"tracking:\nJD0146000031,sent\n"
				     "1724551110972293163,x\"\n7,\n" };
	struct snowflake_reader *reader;
	struct snowflake_item item;

	file.size = strlen(file.bytes);
	ASSERT_EQ(0, snowflake_reader_open(&reader, SNOWFLAKE_FORMAT_CSV, "id", dribble, &file));
	ASSERT_EQ(0, snowflake_reader_next(reader, &item, NULL));
	EXPECT_EQ(0, strncmp("1724551110972293162", item.text, item.length));
	ASSERT_EQ(0, snowflake_reader_next(reader, &item, NULL));
	EXPECT_EQ(5, item.line);
	snowflake_reader_close(reader);
}

TEST(raw_in_any_pieces)
{
	struct file file = { .size = 8 * 2000 + 3 };
	struct snowflake_reader *reader;
	struct snowflake_item item;

	for (size_t i = 0; i < file.size; i++)
		file.bytes[i] = any();
	memcpy(file.bytes, "\xff\xfe\r\n", 4);
	ASSERT_EQ(0, snowflake_reader_open(&reader, SNOWFLAKE_FORMAT_RAW, NULL, dribble, &file));
	for (int i = 0; i < 2000; i++) {
		ASSERT_EQ(0, snowflake_reader_next(reader, &item, NULL));
		ASSERT_EQ(0, memcmp(item.text, file.bytes + 8 * i, 8));
	}
	EXPECT_EQ(-EBADMSG, snowflake_reader_next(reader, &item, NULL));
	snowflake_reader_close(reader);
}

TEST(a_read_error_does_not_yield_half_an_id)
{
	struct file file = { .bytes = "123\n45", .size = 6, .err_at_end = -EIO };
	struct snowflake_reader *reader;
	struct snowflake_item item;

	ASSERT_EQ(0, snowflake_reader_open(&reader, SNOWFLAKE_FORMAT_LINES, NULL, dribble, &file));
	EXPECT_EQ(0, snowflake_reader_next(reader, &item, NULL));
	EXPECT_EQ(3, item.length);
	EXPECT_EQ(-EIO, snowflake_reader_next(reader, &item, NULL));
	EXPECT_EQ(NULL, item.text);
	EXPECT_EQ(0, snowflake_reader_next(reader, &item, NULL));
	EXPECT_EQ(NULL, item.text);
	snowflake_reader_close(reader);
}

/* Depends on every finding and on their order. */
static void digest(void *context, unsigned int finding, uint64_t id, uint64_t count)
{
	uint64_t *sum = context;

	if (finding != SNOWFLAKE_FINDING_PROGRESS)
		*sum = ((*sum * 1000003 + finding) * 1000003 + id) * 1000003 + count;
}

static int compare(const void *a, const void *b)
{
	return (*(uint64_t *)a > *(uint64_t *)b) - (*(uint64_t *)a < *(uint64_t *)b);
}

/* The findings for Discord's layout, found the slow way. */
static uint64_t expected_digest(uint64_t *ids, size_t count, uint64_t now_ticks)
{
	uint64_t sum = 0, slots[1024] = { 0 };

	qsort(ids, count, sizeof(*ids), compare);
	for (unsigned int kind = SNOWFLAKE_FINDING_DUPLICATE; kind <= SNOWFLAKE_FINDING_FUTURE;
	     kind++) {
		for (size_t i = 0, n; i < count; i += n) {
			for (n = 1; i + n < count && ids[i + n] == ids[i];)
				n++;
			if (kind == SNOWFLAKE_FINDING_DUPLICATE ? n > 1 : ids[i] >> 22 > now_ticks)
				digest(&sum, kind, ids[i], n);
		}
	}
	for (size_t i = 0; i < count; i++)
		slots[ids[i] >> 12 & 1023]++;
	for (uint64_t slot = 0; slot < 1024; slot++)
		if (slots[slot])
			digest(&sum, SNOWFLAKE_FINDING_SLOT, slot << 12, slots[slot]);
	return sum;
}

TEST(the_audit_agrees_with_qsort)
{
	static uint64_t ids[1 << 17];
	struct snowflake_audit_totals totals;
	struct snowflake_layout layout;
	struct snowflake_audit *audit;

	ASSERT_EQ(0, snowflake_parse_layout("discord", &layout, NULL));
	ASSERT_EQ(0, snowflake_audit_open(&audit, &layout));
	for (int round = 0; round < 170; round++) {
		size_t count = below(2U << round % 17);
		uint64_t mask = round % 3 ? any_id() : any() & any(), base = any() & ~mask;
		uint64_t now_ticks = (base | (any() & mask)) >> 22, sum = 0;

		for (size_t i = 0; i < count; i++) {
			if (round % 5 == 0)
				ids[i] = base + (round % 2 ? i : -i) * 4097;
			else
				ids[i] = i && !below(100) ? ids[below(i)] : base | (any() & mask);
			ASSERT_EQ(0, snowflake_audit_add(audit, ids[i], NULL));
		}
		snowflake_audit_run(audit, layout.epoch_ms + now_ticks, digest, &sum, &totals);
		ASSERT_EQ(count, totals.ids);
		ASSERT_EQ(expected_digest(ids, count, now_ticks), sum);
	}
	snowflake_audit_close(audit);
}

TEST_HARNESS_MAIN
