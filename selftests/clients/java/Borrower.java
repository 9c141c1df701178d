// SPDX-License-Identifier: MIT
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Random;

import snowflake.device.Snowflake;
import snowflake.device.UnavailableException;

/** Java's borrower in the soak test. ../../stores/soak.h says what it does. */
final class Borrower {
    private static final OutputStream OUT = new FileOutputStream(FileDescriptor.out);
    private static final ByteBuffer RUNS = ByteBuffer.allocate(4096).order(ByteOrder.nativeOrder());

    private Borrower() {
    }

    private static void report(long[] ids, int source) throws IOException {
        int start = 0;
        for (int end = 1; end <= ids.length; end++) {
            if (end < ids.length && ids[end] == ids[end - 1] + 1) {
                continue;
            }
            RUNS.putLong(ids[start]).putInt(end - start).putInt(source);
            start = end;
            if (!RUNS.hasRemaining() || end == ids.length) {
                OUT.write(RUNS.array(), 0, RUNS.position());
                RUNS.clear();
            }
        }
    }

    public static void main(String[] args) throws IOException, InterruptedException {
        int source = Integer.parseInt(args[0]);
        int most = Integer.parseInt(args[1]);
        Snowflake ids = Snowflake.open();
        Random dice = new Random();
        while (true) {
            try {
                report(dice.nextBoolean() ? new long[] {ids.next()}
                        : ids.take(1 + dice.nextInt(most)),
                    source);
            } catch (UnavailableException refusal) {
                Thread.sleep(50);
            }
            Thread.sleep(Long.parseLong(args[2]));
        }
    }
}
