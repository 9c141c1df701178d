/* SPDX-License-Identifier: MIT */
/* Stopping a child at a chosen point of a call. */
#ifndef LIBRARY_TEST_TRACING_H
#define LIBRARY_TEST_TRACING_H

#include "common.h"

#ifdef __SANITIZE_THREAD__
#define CAN_STEP false
#else
#define CAN_STEP true
#endif

/* The child is stopped just before @work. */
pid_t start_traced(void (*work)(void));

/* @how is a request of ptrace(). Both are false if the child has ended. */
bool step(pid_t child, int how);
/* Runs the child to just after its @stores'th change of @size bytes at @watched. */
bool step_over_stores(pid_t child, int stores, const void *watched, size_t size);

#endif /* LIBRARY_TEST_TRACING_H */
