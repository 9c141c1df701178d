/* SPDX-License-Identifier: GPL-2.0 */
/*
 * As much of the kernel as module/percpu.c and module/generator.c need to run in
 * a process. The build includes this first, and gives them empty kernel headers.
 */
#ifndef SELFTESTS_BENCH_NATIVE_KERNEL_H
#define SELFTESTS_BENCH_NATIVE_KERNEL_H

#include <stdatomic.h>
#include <stdint.h>
#include <sys/param.h>
#include <time.h>

#include "core/env.h"

#define NATIVE_CPUS 8
#define CACHE_LINE  64

/* The CPU that a thread stands for, and how often it has taken a spinlock. */
extern __thread int native_cpu;
extern __thread u64 native_locks;
/* The clock, or 0 for the real one. */
extern s64 native_now_ns;
/* Room for the one per-CPU variable. */
extern char native_percpu[NATIVE_CPUS][4 * CACHE_LINE];

#define ____cacheline_aligned_in_smp __attribute__((aligned(CACHE_LINE)))
#define noinline		     __attribute__((__noinline__))
#define __releases(...)
#define READ_ONCE(place)	 __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define WRITE_ONCE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELAXED)
#define min(a, b)		 MIN(a, b)
#define min_t(type, a, b)	 MIN((type)(a), (type)(b))
#define max_t(type, a, b)	 MAX((type)(a), (type)(b))
#define rounddown(value, unit)	 ((value) / (unit) * (unit))
#define NSEC_PER_MSEC		 1000000

#define DEFINE_PER_CPU(type, name) type name
#define per_cpu_ptr(variable, cpu) ((typeof(variable))native_percpu[cpu])
#define this_cpu_ptr(variable)	   per_cpu_ptr(variable, native_cpu)
#define for_each_possible_cpu(cpu) for ((cpu) = 0; (cpu) < NATIVE_CPUS; (cpu)++)

#define spinlock_t	  atomic_int
#define local_lock_t	  int
#define wait_queue_head_t int
#define atomic64_t	  s64
#define local64_t	  s64

#define __SPIN_LOCK_UNLOCKED(...)	   0
#define INIT_LOCAL_LOCK(...)		   0
#define __WAIT_QUEUE_HEAD_INITIALIZER(...) 0
#define local_lock(...)
#define local_unlock(...)
#define lockdep_assert_held(...)

#define local64_read(counter)	     (*(counter))
#define local64_add(amount, counter) (*(counter) += (amount))
#define atomic64_read(word)	     READ_ONCE(*(word))
#define atomic64_set(word, value)    WRITE_ONCE(*(word), value)
#define atomic64_try_cmpxchg_relaxed(word, seen, value) \
	__atomic_compare_exchange_n(word, seen, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)

#define pr_info_ratelimited(...) ((void)0)
#define pr_warn_ratelimited(...) ((void)0)
#define TP_PROTO(...)		 __VA_ARGS__
#define TRACE_EVENT(name, proto, ...)          \
	static inline void trace_##name(proto) \
	{                                      \
	}

static inline void spin_lock(spinlock_t *lock)
{
	while (atomic_exchange_explicit(lock, 1, memory_order_acquire))
		while (atomic_load_explicit(lock, memory_order_relaxed))
			;
	native_locks++;
}

static inline void spin_unlock(spinlock_t *lock)
{
	atomic_store_explicit(lock, 0, memory_order_release);
}

static inline s64 native_clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

#define ktime_get_real_ns() (native_now_ns ?: native_clock_ns(CLOCK_REALTIME))
#define ktime_get_ns()	    native_clock_ns(CLOCK_MONOTONIC)

#endif /* SELFTESTS_BENCH_NATIVE_KERNEL_H */
