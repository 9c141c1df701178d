// SPDX-License-Identifier: MIT
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tracing.h"

pid_t start_traced(void (*work)(void))
{
	pid_t child = new_process(false);

	if (!child) {
		must(!ptrace(PTRACE_TRACEME, 0, NULL, NULL));
		kill(getpid(), SIGSTOP);
		work();
		_exit(0);
	}
	must(waitpid(child, NULL, 0) == child);
	return child;
}

bool step(pid_t child, int how)
{
	int status;

	must(!ptrace(how, child, NULL, NULL) && waitpid(child, &status, 0) == child);
	must(WIFSTOPPED(status) ? WSTOPSIG(status) == SIGTRAP : !status);
	return WIFSTOPPED(status);
}

bool step_over_stores(pid_t child, int stores, const void *watched, size_t size)
{
	void *seen = malloc(size);
	bool running = true;

	must(seen);
	while (running && stores--) {
		memcpy(seen, watched, size);
		while (running && !memcmp(seen, watched, size))
			running = step(child, PTRACE_SINGLESTEP);
	}
	free(seen);
	return running;
}
