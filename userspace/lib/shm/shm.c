// SPDX-License-Identifier: MIT
/* A generator in a shared file as a source of ids: reading from it, and waiting for it. */
#include <stdlib.h>
#include <sys/random.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "core/read.h"
#include "generator.h"
#include "parameters.h"
#include "shm.h"

union share {
	struct sf_share share;
	u64 words[sizeof(struct sf_share) / sizeof(u64)];
};

struct shm {
	struct source source; /* its descriptor is a timer that ends with a non-blocking wait */
	struct shm_generator generator;
	bool nonblock;
	u64 key;
	/* A union share. Threads may overwrite each other's, which only affects fairness. */
	_Atomic u64 share[sizeof(union share) / sizeof(u64)];
};

/* One attempt of a read. */
struct attempt {
	struct shm *shm;
	struct sf_ask ask;
	union share mine;
	struct sf_run run;
};

static int cut(const struct shm_view *view, void *arg)
{
	struct attempt *attempt = arg;
	struct sf_core *core = view->core;
	struct shm *shm = attempt->shm;

	for (size_t i = 0; i < ARRAY_SIZE(shm->share); i++)
		attempt->mine.words[i] = shm->share[i];
	attempt->mine.share.key = shm->key;
	attempt->ask.now_ns = view->now_ns;
	if (core->max_ahead_ms)
		attempt->ask.mono_ns = monotonic_ns();
	return sf_core_cut(core, view->sharing, &attempt->mine.share, &attempt->ask, &attempt->run);
}

static int try_cut(struct shm *shm, struct attempt *attempt)
{
	int err = snowflake_generator_change(&shm->generator, cut, attempt);

	for (size_t i = 0; i < ARRAY_SIZE(shm->share); i++)
		atomic_store_explicit(&shm->share[i], attempt->mine.words[i], memory_order_relaxed);
	return err;
}

static int arm_timer(const struct shm *shm, s64 ns)
{
	const struct itimerspec once = { .it_value.tv_nsec = sf_max(ns, 1) };

	return timerfd_settime(shm->source.fd, 0, &once, NULL) ? -errno : 0;
}

static void sleep_before(struct attempt *attempt)
{
	s64 start_ns = monotonic_ns();

	nanosleep(&(struct timespec){ .tv_nsec = attempt->run.wait_ns }, NULL);
	sf_ask_slept(&attempt->ask, &attempt->run, monotonic_ns() - start_ns);
}

/* Two at a time, which the compiler does not do by itself at -O2. */
static void count_up(uint64_t *ids, uint64_t first, size_t count)
{
	uint64_t __attribute__((vector_size(16))) pair = { first, first + 1 };

#pragma GCC unroll 16
	for (size_t i = 0; i < count / 2; i++, pair += 2)
		memcpy(ids + 2 * i, &pair, sizeof(pair));
	ids[count - 1] = first + count - 1;
}

static int shm_read(struct source *source, uint64_t *ids, size_t count, size_t *filled)
{
	struct shm *shm = (struct shm *)source;
	struct attempt attempt = { .shm = shm,
				   .ask = { .want = count, .nonblock = shm->nonblock } };
	int err;

	while ((err = try_cut(shm, &attempt)) == -EAGAIN) {
		if (shm->nonblock)
			return arm_timer(shm, attempt.run.wait_ns) ?: -EAGAIN;
		sleep_before(&attempt);
	}
	if (err)
		return err;

	*filled = attempt.run.count;
	count_up(ids, attempt.run.first, *filled);
	return 0;
}

static int shm_control(struct source *source, unsigned int request, void *arg)
{
	return snowflake_shm_control(&((struct shm *)source)->generator, request, arg);
}

static int forget(const struct shm_view *view, void *shm)
{
	sf_share_close(view->sharing, &(struct sf_share){ .key = ((struct shm *)shm)->key });
	return 0;
}

static void shm_close(struct source *source)
{
	struct shm *shm = (struct shm *)source;

	/* Closing must not make local's file again. */
	if (shm->key && !snowflake_mapping_check(shm->generator.mapping, 0))
		snowflake_generator_change(&shm->generator, forget, shm);
	snowflake_generator_close(&shm->generator);
	if (source->fd >= 0)
		close(source->fd);
	free(shm);
}

struct tuning {
	const char *text;
	struct open_fault *fault;
};

static int tune(const struct shm_view *view, void *arg)
{
	const struct tuning *tuning = arg;
	struct sf_core tuned = *view->core;
	int err = snowflake_apply_parameters(&tuned, tuning->text, tuning->fault);

	if (!err)
		*view->core = tuned;
	return err;
}

static int finish_open(struct shm *shm, struct open_fault *fault)
{
	const struct shm_owner *owner = &shm->generator.mapping->owner;
	struct tuning tuning = { secure_getenv("SNOWFLAKE_PARAMETERS"), fault };

	shm->source.identity = owner->stamp ^ owner->mark << 1;
	shm->source.fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	if (shm->source.fd < 0 || getrandom(&shm->key, sizeof(shm->key), 0) < 0)
		return -errno;
	shm->key |= 1;
	if (tuning.text && shm->generator.role != SHM_READER) {
		int err = snowflake_generator_change(&shm->generator, tune, &tuning);

		if (err)
			return err;
	}
	/* As the device, it polls as readable until a read has had to wait. */
	return arm_timer(shm, 0);
}

int snowflake_shm_open(struct source **source, const char *path, unsigned int flags,
		       const struct sf_layout *layout, struct open_fault *fault)
{
	enum shm_role role = flags & SNOWFLAKE_ADMIN ? SHM_ADMIN : SHM_READER;
	struct shm *shm;
	int err;

	if (!path && role == SHM_ADMIN)
		return refuse_with(fault, EOPNOTSUPP, "for that, use shm:PATH",
				   "its grant cannot be changed");
	shm = calloc(1, sizeof(*shm));
	if (!shm)
		return -ENOMEM;
	shm->source = (struct source){ shm_read, shm_control, shm_close, .fd = -1 };
	shm->source.generator = &shm->generator;
	shm->nonblock = flags & SNOWFLAKE_NONBLOCK;
	err = snowflake_generator_open(&shm->generator, path, path ? role : SHM_LOCAL, layout,
				       fault);
	if (!err)
		err = finish_open(shm, fault);
	if (err)
		shm_close(&shm->source);
	else
		*source = &shm->source;
	return err;
}
