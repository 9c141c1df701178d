// SPDX-License-Identifier: MIT
/* A lender and an admin of one file, each stopped after any of its stores while the other runs. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/ptrace.h>

#include <kselftest_harness.h>

#include "shm/ledger.h"
#include "tracing.h"

struct lending_file {
	struct shm_file file;
	struct shm_ledger ledger;
};

static const struct lending_file *mapped;
static struct snowflake *sf, *admin;

/* Zero for a loan that was refused. */
struct outcome {
	struct loan loan;
	int64_t counted_ms;
};

static struct outcome *outcome;

static void lend_to(struct loan *loan, uint32_t width)
{
	struct loan_request request = { .length_ms = LOAN_MAX_LENGTH_MS, .width = width };
	int err;

	do {
		request.now_ms = wall_ms();
		err = snowflake_lend(sf, &request, loan);
	} while (err == -EL2NSYNC);
	if (err)
		*loan = (struct loan){};
}

static void lend(void)
{
	lend_to(&outcome->loan, 2);
}

static void revoke_now(void)
{
	struct snowflake_revoke revoke = { .generation = info_of(admin).generation };

	must(!snowflake_revoke_grant(admin, &revoke, sizeof(revoke)));
	outcome->counted_ms = revoke.end_ms;
}

/* As the daemon does it: first the change, and then the question. */
static void set_and_ask(unsigned int worker, int64_t end_ms)
{
	struct snowflake_set set = { info_of(admin).generation, 0, end_ms, .worker = worker };

	must(!snowflake_set_grant(admin, &set, sizeof(set)));
	outcome->counted_ms = info_of(admin).last_ms + 1;
}

static void give_back(void)
{
	int64_t end_ms = wall_ms() + 1000;

	set_and_ask(4, end_ms);
	outcome->counted_ms = sf_max(outcome->counted_ms, end_ms);
}

static void move(void)
{
	set_and_ask(5, SNOWFLAKE_NO_END);
}

static void (*const changes[])(void) = { revoke_now, give_back, move };

static void open_file(void)
{
	const char *path = name_new_file();
	int fd;

	/* Few columns are few instructions to step through. */
	setenv("SNOWFLAKE_LAYOUT", "41,5,5,4@2020-01-01", 1);
	setenv("SNOWFLAKE_PARAMETERS", "lend=1", 1);
	grant(4, 0, SNOWFLAKE_NO_END, 0);
	sf = open_handle(0);
	admin = open_handle(SNOWFLAKE_ADMIN);
	fd = open(path, O_RDONLY);
	mapped = mmap(NULL, sizeof(*mapped), PROT_READ, MAP_SHARED, fd, 0);
	close(fd);
	outcome = shared_memory(sizeof(*outcome));
}

static void close_file(void)
{
	snowflake_close(sf);
	snowflake_close(admin);
	remove_folder();
}

/* Runs @second after the @stores'th store of @first. False if @first makes fewer. */
static bool interleave(void (*first)(void), int stores, void (*second)(void))
{
	pid_t child = start_traced(first);
	bool running = first == lend ? step_over_stores(child, stores, &mapped->ledger,
							sizeof(mapped->ledger)) :
				       step_over_stores(child, stores, mapped,
							offsetof(struct shm_file, cells[4]));

	second();
	if (running)
		must(!step(child, PTRACE_CONT));
	return running;
}

/* clang-format off */
FIXTURE(race) {};
/* clang-format on */

FIXTURE_SETUP(race)
{
	if (!CAN_STEP)
		SKIP(return, "optional: stepping through TSan takes too long");
}

FIXTURE_TEARDOWN(race)
{
}

TEST_F_TIMEOUT(race, a_loan_is_counted_or_not_made, TIMEOUT)
{
	for (size_t i = 0; i < 2 * ARRAY_SIZE(changes); i++) {
		void (*change)(void) = changes[i / 2];
		int stores = 0;

		for (bool running = true; running;) {
			open_file();
			stores++;
			running = i % 2 ? interleave(lend, stores, change) :
					  interleave(change, stores, lend);
			if (outcome->loan.worker == 4)
				ASSERT_LE(outcome->loan.not_after_ms, outcome->counted_ms);
			/* The last lender had finished before the change. */
			if (!running && i % 2)
				ASSERT_EQ(4, outcome->loan.worker);
			close_file();
		}
		EXPECT_GT(stores, 4);
	}
}

static struct loan rival;

/* It is narrow, so that it fits into the run that the other is taking. */
static void lend_to_rival(void)
{
	lend_to(&rival, 1);
}

TEST_F_TIMEOUT(race, two_lenders_share_no_number, TIMEOUT)
{
	int stores = 0;

	for (bool running = true; running;) {
		const struct loan *loan;

		open_file();
		running = interleave(lend, ++stores, lend_to_rival);
		loan = &outcome->loan;
		ASSERT_TRUE(loan->width && rival.width);
		ASSERT_TRUE(loan->first_seq + loan->width <= rival.first_seq ||
			    rival.first_seq + rival.width <= loan->first_seq);
		close_file();
	}
	EXPECT_GT(stores, 4);
}

TEST_HARNESS_MAIN
