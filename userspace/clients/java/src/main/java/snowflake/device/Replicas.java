// SPDX-License-Identifier: MIT
package snowflake.device;

import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BiFunction;
import java.util.function.Supplier;

/** Gets a request answered at any of its addresses: "HTTP" in docs/contract.md. */
final class Replicas {
    /** These do all I/O, since the interrupt of a virtual thread would close its socket. */
    static final Executor THREADS = Executors.newCachedThreadPool(work -> {
        Thread thread = new Thread(null, work, "snowflake request", 0, false);
        thread.setDaemon(true);
        return thread;
    });

    private static final int MAX_ATTEMPTS = 10;
    private static final int MAX_IDLE = 8;

    private final List<Address> addresses;
    private final long timeoutNs;

    // The monitor guards these.
    private final Deque<Link> idle = new ArrayDeque<>();
    private Address preferred;
    private long lastTookNs;
    private boolean closed;

    /** What to send, and how to turn an answer into the result or the package's exception. */
    static final class Request<T> {
        private final String route;
        private final String headers;
        private final Supplier<String> body;
        private final BiFunction<Address, Answer, T> judge;
        private final Queue<Attempt<T>> ended = new ConcurrentLinkedQueue<>();
        private final Thread caller = Thread.currentThread();

        Request(String route, String headers, Supplier<String> body,
                BiFunction<Address, Answer, T> judge) {
            this.route = route;
            this.headers = headers;
            this.body = body;
            this.judge = judge;
        }
    }

    private static final class Attempt<T> implements Runnable {
        private final Request<T> request;
        private final Link link;
        private Answer answer;
        private long tookNs;
        private T result;
        private RuntimeException error;

        Attempt(Request<T> request, Link link) {
            this.request = request;
            this.link = link;
        }

        @Override
        public void run() {
            long start = System.nanoTime();
            try {
                answer = link.exchange(request.route, request.headers, request.body);
                tookNs = System.nanoTime() - start;
                result = request.judge.apply(link.to, answer);
            } catch (UnavailableException | ConfigException e) {
                error = e;
            } catch (IOException | RuntimeException e) {
                error = link.to.unreachable(e);
            }
            request.ended.add(this);
            LockSupport.unpark(request.caller);
        }
    }

    Replicas(List<Address> addresses, long timeoutNs) {
        this.addresses = addresses;
        this.timeoutNs = timeoutNs;
        preferred = addresses.get(ThreadLocalRandom.current().nextInt(addresses.size()));
    }

    private synchronized Link firstLink() {
        return idle.isEmpty() ? new Link(preferred) : idle.pop();
    }

    /** How long each attempt runs alone. */
    private synchronized long patienceNs() {
        return Math.max(timeoutNs / 100, 2 * lastTookNs);
    }

    private synchronized void keep(Attempt<?> won) {
        if (preferred != won.link.to) {
            dropIdle();
        }
        preferred = won.link.to;
        lastTookNs = won.tookNs;
        if (won.answer.leavesLinkOpen && !closed && idle.size() < MAX_IDLE) {
            idle.push(won.link);
        } else {
            won.link.close();
        }
    }

    private void dropIdle() {
        idle.forEach(Link::close);
        idle.clear();
    }

    synchronized void close() {
        closed = true;
        dropIdle();
    }

    /** Returns the next address in turn that has not said no, or null. */
    private Address after(Address last, List<Address> saidNo) {
        for (int step = 1; step <= addresses.size(); step++) {
            Address next = addresses.get((addresses.indexOf(last) + step) % addresses.size());
            if (!saidNo.contains(next)) {
                return next;
            }
        }
        return null;
    }

    private static String stateOf(RuntimeException error) {
        return error instanceof UnavailableException ? ((UnavailableException) error).state() : "";
    }

    <T> T ask(Request<T> request) {
        List<Link> running = new ArrayList<>();
        try {
            return race(request, running);
        } finally {
            running.forEach(Link::close);
        }
    }

    private <T> T race(Request<T> request, List<Link> running) {
        Wait wait = new Wait(timeoutNs);
        int allowed = Math.max(MAX_ATTEMPTS, addresses.size());
        List<Address> saidNo = new ArrayList<>();
        RuntimeException error = null;
        Link newest = firstLink();
        for (Link next = newest; next != null || !running.isEmpty() && wait.leftNs() > 0;) {
            long limitNs = wait.leftNs();
            if (next != null) {
                newest = next;
                running.add(next);
                THREADS.execute(new Attempt<>(request, next));
                allowed--;
                limitNs = Math.min(limitNs, patienceNs());
            }
            wait.sleepUnless(() -> !request.ended.isEmpty(), limitNs);
            Attempt<T> ended = request.ended.poll();
            if (ended != null) {
                running.remove(ended.link);
                if (ended.error == null) {
                    keep(ended);
                    return ended.result;
                }
                ended.link.close();
                String state = stateOf(ended.error);
                if (state.isEmpty() || "rate_limited".equals(state)) {
                    saidNo.add(ended.link.to);
                }
                if (error == null || !"unreachable".equals(state)
                        || "unreachable".equals(stateOf(error))) {
                    error = ended.error;
                }
            }
            Address to = after(newest.to, saidNo);
            next = to != null && allowed > 0 && wait.leftNs() > 0 ? new Link(to) : null;
        }
        if (error == null) {
            throw newest.to.unreachable("timed out");
        }
        // The caller's stack says more than that of the thread which made it.
        error.fillInStackTrace();
        throw error;
    }
}
