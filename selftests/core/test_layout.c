// SPDX-License-Identifier: GPL-2.0
/* Seeded properties of the id arithmetic. */
#include <kselftest_harness.h>

#include "core/layout.h"
#include "random.h"

#define CASES 200000

static struct sf_layout valid_layout(void)
{
	struct sf_layout l;

	do {
		l = (struct sf_layout){ up_to(SF_MAX_EPOCH_MS), 1 + up_to(61), up_to(31), up_to(31),
					up_to(31) };
	} while (sf_layout_fault(&l));
	return l;
}

struct fields {
	s64 ms;
	u32 dc, worker, seq;
};

static struct fields valid_fields(const struct sf_layout *l)
{
	return (struct fields){ l->epoch_ms + up_to((1ULL << l->time_bits) - 1),
				up_to(sf_field_max(l->dc_bits)),
				up_to(sf_field_max(l->worker_bits)),
				up_to(sf_field_max(l->seq_bits)) };
}

static s64 make_id(const struct sf_layout *l, struct fields f)
{
	return sf_layout_base_id(l, f.ms, f.dc, f.worker) + f.seq;
}

TEST(known_id)
{
	struct sf_layout l = { 1288834974657, 41, 5, 5, 12 };

	EXPECT_EQ(1LL << 22 | 1 << 17 | 4 << 12, sf_layout_base_id(&l, 1288834974658, 1, 4));
	EXPECT_EQ(INT64_MAX,
		  make_id(&l, (struct fields){ sf_layout_end_ms(&l) - 1, 31, 31, 4095 }));
}

TEST(fields_come_back_by_division)
{
	for (int i = 0; i < CASES; i++) {
		struct sf_layout l = valid_layout();
		struct fields f = valid_fields(&l);
		s64 id = make_id(&l, f);

		ASSERT_GE(id, 0);
		ASSERT_EQ(f.seq, id % (1LL << l.seq_bits));
		id /= 1LL << l.seq_bits;
		ASSERT_EQ(f.worker, id % (1LL << l.worker_bits));
		id /= 1LL << l.worker_bits;
		ASSERT_EQ(f.dc, id % (1LL << l.dc_bits));
		ASSERT_EQ(f.ms, id / (1LL << l.dc_bits) + (s64)l.epoch_ms);
	}
}

TEST(later_millisecond_is_a_larger_id)
{
	for (int i = 0; i < CASES; i++) {
		struct sf_layout l = valid_layout();
		struct fields a = valid_fields(&l), b = valid_fields(&l);

		if (a.ms != b.ms)
			ASSERT_EQ(a.ms < b.ms, make_id(&l, a) < make_id(&l, b));
	}
}

TEST(bounds_are_exact)
{
	for (int i = 0; i < CASES; i++) {
		struct sf_layout l = valid_layout();
		s64 ms = random_bits(), epoch = l.epoch_ms, end = sf_layout_end_ms(&l);
		u32 dc = sf_field_max(l.dc_bits), worker = sf_field_max(l.worker_bits);

		ASSERT_TRUE(sf_layout_holds_ms(&l, epoch) && sf_layout_holds_ms(&l, end - 1));
		ASSERT_FALSE(sf_layout_holds_ms(&l, epoch - 1) || sf_layout_holds_ms(&l, end));
		ASSERT_EQ(ms >= epoch && ms < end, sf_layout_holds_ms(&l, ms));
		ASSERT_TRUE(sf_layout_holds_slot(&l, dc, worker));
		ASSERT_FALSE(sf_layout_holds_slot(&l, dc + 1, 0));
		ASSERT_FALSE(sf_layout_holds_slot(&l, 0, worker + 1));
	}
}

TEST(widths_that_wrap_are_refused)
{
	for (int i = 0; i < CASES; i++) {
		u32 w[4];

		for (int j = 0; j < 4; j++)
			w[j] = random_bits() % 4 ? up_to(40) : -up_to(40);
		if (!sf_layout_fault(&(struct sf_layout){ 0, w[0], w[1], w[2], w[3] }))
			ASSERT_LE((u64)w[0] + w[1] + w[2] + w[3], 63);
	}
}

TEST_HARNESS_MAIN
