// SPDX-License-Identifier: MIT
package snowflake.device;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import java.io.File;
import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/** SNOWFLAKE_DEVICE=local. "How local works" in docs/languages.md is the protocol. */
final class Local implements Source {
    private static final int MAX_WAIT_MS = 10;
    private static final int MODE_MASK = 0170077;
    private static final int PRIVATE_FOLDER = 0040000;
    private static final long NS_PER_MS = 1_000_000;

    private final Layout layout;
    private final long timeoutNs;

    // Guards the fields below it.
    private final ReentrantLock lock = new ReentrantLock();
    private Object uid;
    private long second = -1;
    private long slot;
    private long lastMs = -1;
    private long sequence;

    Local(Layout layout, Duration timeout) {
        if (Files.exists(Path.of(Device.DEFAULT_PATH), NOFOLLOW_LINKS)) {
            throw new ConfigException("local is for development, and this host has "
                    + Device.DEFAULT_PATH + "; unset SNOWFLAKE_DEVICE");
        }
        if (!layout.suitsLocal()) {
            throw new ConfigException("local needs a layout of at most 63 bits: the time in "
                    + "milliseconds, at least 1 bit of slot, and then the sequence");
        }
        this.layout = layout;
        timeoutNs = timeout.toNanos();
    }

    private Path ownFolder() throws IOException {
        if (File.separatorChar == '\\') {
            return Path.of(System.getenv("USERPROFILE"), "AppData/Local/snowflake-local");
        }
        if (uid == null) {
            // Java has no geteuid(), but a new file shows it.
            Path probe = Files.createTempFile(Path.of("/tmp"), "snowflake-", null);
            uid = Files.getAttribute(probe, "unix:uid");
            Files.delete(probe);
        }
        Path folder = Path.of("/tmp/snowflake-local-" + Integer.toUnsignedString((Integer) uid));
        try {
            Files.createDirectory(folder, PosixFilePermissions.asFileAttribute(
                    PosixFilePermissions.fromString("rwx------")));
        } catch (FileAlreadyExistsException e) {
            var found = Files.readAttributes(folder, "unix:mode,uid", NOFOLLOW_LINKS);
            if (((Integer) found.get("mode") & MODE_MASK) != PRIVATE_FOLDER
                    || !uid.equals(found.get("uid"))) {
                throw new ConfigException(
                        folder + " must be a folder of your own with mode 0700, and no link");
            }
        }
        return folder;
    }

    private static File[] list(File folder) {
        return Objects.requireNonNullElse(folder.listFiles(), new File[0]);
    }

    private static void sweep(File made) throws IOException {
        for (File old : list(made.getParentFile())) {
            if (old.isDirectory() && made.lastModified() - old.lastModified() > 3_600_000) {
                new File(old + ".swept").createNewFile();
                for (File claim : list(old)) {
                    claim.delete();
                }
                old.delete();
            }
        }
    }

    /** Returns a slot that is ours alone for that second, or -1 if all are taken. */
    private long claim(long wanted) throws IOException {
        long hour = wanted / 3600;
        long slots = (1L << layout.timeShift - layout.lastBits) - 1;
        File folder = ownFolder().resolve("claims-1/" + hour).toFile();
        if (!folder.isDirectory()) {
            Files.createDirectories(folder.toPath());
            sweep(folder);
        }
        long first = ThreadLocalRandom.current().nextLong(slots);
        for (long step = 0; step < slots; step++) {
            long free = (first + step) % slots;
            if (new File(folder, wanted + "-" + free).createNewFile()) {
                // Only after the claim: a sweep that deleted an earlier one has left its mark.
                if (new File(folder + ".swept").exists()) {
                    throw UnavailableException.clockBehind(((hour + 1) * 3600 - wanted) * 1000);
                }
                return free;
            }
        }
        return -1;
    }

    /** Like a read of the device, it outlasts an interrupt and leaves that pending. */
    private static void sleep(long ns) {
        boolean interrupted = false;
        for (long end = System.nanoTime() + ns; end - System.nanoTime() > 0;) {
            interrupted |= Thread.interrupted();
            LockSupport.parkNanos(end - System.nanoTime());
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    private static long nsUntil(long unixSecond) {
        return (unixSecond * 1000 - System.currentTimeMillis()) * NS_PER_MS;
    }

    /** Takes the first second with a free slot, so that those who wait are served in turn. */
    private void claimFrom(long from, long deadline) throws IOException {
        long wanted = from;
        long free = claim(wanted);
        while (free < 0) {
            wanted++;
            if (nsUntil(wanted) > deadline - System.nanoTime()) {
                throw new UnavailableException("busy", "other processes hold all of local's slots",
                        Duration.ofSeconds(1));
            }
            free = claim(wanted);
        }
        second = wanted;
        slot = free;
        sleep(Math.min(nsUntil(second), timeoutNs));
    }

    @Override
    public void fill(long[] ids) {
        long deadline = System.nanoTime() + timeoutNs;
        lock.lock();
        try {
            for (int done = 0; done < ids.length;) {
                long now = System.currentTimeMillis();
                if (now - layout.epochMs >> layout.timeBits != 0) {
                    throw UnavailableException.outOfRange();
                } else if (lastMs - now > MAX_WAIT_MS) {
                    throw UnavailableException.clockBehind(lastMs - now);
                } else if (now < lastMs || now == lastMs && sequence >> layout.lastBits != 0) {
                    sleep(NS_PER_MS / 5);
                } else if (now / 1000 != second) {
                    claimFrom(now / 1000, deadline);
                } else {
                    sequence = now == lastMs ? sequence : 0;
                    lastMs = now;
                    long base = now - layout.epochMs << layout.timeShift | slot << layout.lastBits;
                    while (done < ids.length && sequence >> layout.lastBits == 0) {
                        ids[done++] = base | sequence++;
                    }
                    deadline = System.nanoTime() + timeoutNs;
                }
            }
        } catch (IOException e) {
            throw new ConfigException("local cannot claim a slot: " + e);
        } finally {
            lock.unlock();
        }
    }

    @Override
    public Layout layout() {
        return layout;
    }
}
