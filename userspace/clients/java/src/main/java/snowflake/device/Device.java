// SPDX-License-Identifier: MIT
package snowflake.device;

import java.io.FileInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.StampedLock;

/** /dev/snowflake. Java has no ioctl and no errno, so all but the ids comes from sysfs. */
final class Device implements Source {
    static final String DEFAULT_PATH = "/dev/snowflake";

    private static final int S_IFMT = 0170000;
    private static final int S_IFCHR = 0020000;
    private static final int MAX_READ = 2048;
    private static final int MAX_TRIES = 3;
    private static final VarHandle LONGS =
            MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.nativeOrder());
    private static final Map<String, String> DETAILS = Map.of(
            "cloned", "the VM was cloned or restored",
            "unconfigured", "no worker id is set",
            "expired", "the grant has expired");

    // Not a FileChannel: interrupting one reader would close that for all of them.
    private final FileInputStream file;
    // Shared by reads, so that close() cannot give the descriptor to another file under one.
    private final StampedLock lock = new StampedLock();
    // Saves clearing a new buffer for each batch.
    private final AtomicReference<byte[]> spare = new AtomicReference<>();
    private final Path folder;
    private final Layout layout;

    private Device(String name) throws IOException {
        // Checked before the open, which a FIFO or a terminal at that path would hang.
        Map<String, Object> node = Files.readAttributes(Path.of(name), "unix:mode,rdev");
        long rdev = (Long) node.get("rdev");
        boolean isDevice = ((Integer) node.get("mode") & S_IFMT) == S_IFCHR;
        folder = Path.of("/sys/dev/char", (rdev >> 8 & 0xfff) + ":"
                + (rdev & 0xff | rdev >> 12 & 0xfff00));
        if (isDevice && !Files.exists(folder.getParent())) {
            throw new ConfigException("Java needs /sys mounted to check the device");
        }
        if (isDevice && !Files.exists(folder)) {
            throw new NoSuchFileException(name);
        }
        if (!isDevice || !Files.exists(folder.resolve("seq_bits"))) {
            throw new ConfigException("\"" + name + "\" is not the binary snowflake device");
        }
        layout = Layout.ofModule(new int[] {(int) number("time_bits"), (int) number("dc_bits"),
            (int) number("worker_bits"), (int) number("seq_bits")}, number("epoch_ms"));
        file = new FileInputStream(name);
    }

    static Device open(String name) {
        try {
            if (!"Linux".equals(System.getProperty("os.name"))) {
                throw new NoSuchFileException(name);
            }
            return new Device(name);
        } catch (NoSuchFileException e) {
            throw new UnavailableException("no_device", "\"" + name + "\" is missing, or the "
                    + "module is not loaded; for development, set SNOWFLAKE_DEVICE=local", null);
        } catch (IOException e) {
            throw new ConfigException("cannot open the device: " + e);
        }
    }

    private String text(String name) throws IOException {
        return Files.readString(folder.resolve(name)).strip();
    }

    private long number(String name) throws IOException {
        return Long.parseLong(text(name));
    }

    private void throwIfRefusing() throws IOException {
        String state = text("state");
        switch (state) {
            case "ready":
                return;
            case "clock_behind":
                long resumeMs = Math.max(number("last_ms"), number("not_before_ms"));
                throw UnavailableException.clockBehind(resumeMs - System.currentTimeMillis());
            case "out_of_range":
                throw UnavailableException.outOfRange();
            default:
                throw new UnavailableException(state, DETAILS.getOrDefault(state, "no id"), null);
        }
    }

    private int read(byte[] bytes, int length) throws IOException {
        for (int tries = 1; ; tries++) {
            try {
                return file.read(bytes, 0, length);
            } catch (IOException e) {
                // The refusal may have ended before we could ask for its name.
                throwIfRefusing();
                if (tries == MAX_TRIES) {
                    throw e;
                }
            }
        }
    }

    @Override
    public void fill(long[] ids) {
        byte[] bytes = ids.length == 1 ? new byte[Long.BYTES] : spare.getAndSet(null);
        if (bytes == null) {
            bytes = new byte[MAX_READ * Long.BYTES];
        }
        long stamp = lock.readLock();
        try {
            for (int done = 0; done < ids.length;) {
                int count = read(bytes, Math.min(ids.length - done, MAX_READ) * Long.BYTES)
                        / Long.BYTES;
                if (count == 1) {
                    ids[done] = (long) LONGS.get(bytes, 0);
                } else {
                    ByteBuffer.wrap(bytes).order(ByteOrder.nativeOrder()).asLongBuffer()
                            .get(ids, done, count);
                }
                done += count;
            }
            if (ids.length != 1) {
                spare.set(bytes);
            }
        } catch (IOException e) {
            throw new ConfigException("cannot read the device: " + e);
        } finally {
            lock.unlockRead(stamp);
        }
    }

    @Override
    public Layout layout() {
        return layout;
    }

    @Override
    public void close() {
        long stamp = lock.writeLock();
        try {
            file.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        } finally {
            lock.unlockWrite(stamp);
        }
    }
}
