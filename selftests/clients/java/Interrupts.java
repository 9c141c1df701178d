// SPDX-License-Identifier: MIT
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.FutureTask;

import snowflake.device.Snowflake;

/**
 * For ../only_java.py. A virtual thread asks for an id, and three more queue behind it. The first
 * and the second are then interrupted. A byte of input says that its request has arrived.
 */
final class Interrupts {
    private Interrupts() {
    }

    public static void main(String[] args) throws Exception {
        Snowflake ids = Snowflake.open();
        List<FutureTask<String>> calls = new ArrayList<>();
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < 4; i++) {
            calls.add(new FutureTask<>(() -> ids.next() + " " + Thread.interrupted()));
            // By name, so that this compiles for Java 11.
            threads.add((Thread) Thread.class.getMethod("startVirtualThread", Runnable.class)
                    .invoke(null, calls.get(i)));
            if (i == 0) {
                System.in.read();
            }
            while (i > 0 && threads.get(i).getState() != Thread.State.WAITING) {
                Thread.sleep(1);
            }
        }
        threads.subList(0, 2).forEach(Thread::interrupt);
        System.out.println("interrupted");
        for (FutureTask<String> call : calls) {
            System.out.println(call.get());
        }
    }
}
