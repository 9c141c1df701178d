// SPDX-License-Identifier: MIT
package snowflake.device;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.CREATE_NEW;

import java.io.File;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.FileTime;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.Arrays;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;

/** SNOWFLAKE_DEVICE=local. docs/contract.md has the protocol. */
final class Local extends Spender {
    private static final int MODE_MASK = 0170077;
    private static final int PRIVATE_FOLDER = 0040000;
    private static final long HOUR_MS = 3_600_000;
    // Longer than the millisecond in which the holder of a deleted claim may still issue ids.
    private static final long SETTLE_NS = 2 * Wait.NS_PER_MS;
    private static final AtomicBoolean OPENED = new AtomicBoolean();
    // The other generators are seeded by the clock, which faketime makes the same for all.
    private static final SecureRandom RANDOM = new SecureRandom();

    private final Layout layout;
    private Object uid;
    // The file of the claim that is held, and what we wrote in it.
    private Path path;
    private byte[] token;

    Local(Layout layout, long timeoutNs, Span span) {
        super(layout, timeoutNs, span);
        if (exists(Device.DEFAULT_PATH)) {
            throw new ConfigException("local is for development, and this host has "
                    + Device.DEFAULT_PATH + "; unset SNOWFLAKE_DEVICE");
        }
        if (!layout.suitsLocal()) {
            throw new ConfigException("local needs a layout of at most 63 bits: the time in "
                    + "milliseconds, at least 1 bit of slot, and then the sequence");
        }
        this.layout = layout;
        if (!OPENED.getAndSet(true)) {
            warnOfProduction();
        }
    }

    private static boolean exists(String name) {
        return Files.exists(Path.of(name), NOFOLLOW_LINKS);
    }

    private static void warnOfProduction() {
        boolean daemon = exists("/run/snowflaked") || exists("/run/snowflake/ids");
        if (daemon || !Objects.toString(System.getenv("KUBERNETES_SERVICE_HOST"), "").isEmpty()) {
            System.err.println("snowflake: SNOWFLAKE_DEVICE=local is for development, but "
                    + (daemon ? "this host runs snowflaked" : "this is a Kubernetes pod")
                    + "; its ids can equal those of other hosts, containers and users");
        }
    }

    /** Returns false if it was there already. */
    private static boolean makeFolder(Path folder, FileAttribute<?>... mode) throws IOException {
        try {
            Files.createDirectory(folder, mode);
            return true;
        } catch (FileAlreadyExistsException e) {
            return false;
        }
    }

    private Path ownFolder() throws IOException {
        if (File.separatorChar == '\\') {
            return Files.createDirectories(
                    Path.of(System.getenv("USERPROFILE"), "AppData/Local/snowflake-local"));
        }
        if (uid == null) {
            // Java has no geteuid(), but a new file shows it.
            File probe = File.createTempFile("snowflake-", null, new File("/tmp"));
            uid = Files.getAttribute(probe.toPath(), "unix:uid");
            probe.delete();
        }
        Path folder = Path.of("/tmp/snowflake-local-" + Integer.toUnsignedString((Integer) uid));
        makeFolder(folder,
                PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
        var found = Files.readAttributes(folder, "unix:mode,uid", NOFOLLOW_LINKS);
        if (((Integer) found.get("mode") & MODE_MASK) != PRIVATE_FOLDER
                || !uid.equals(found.get("uid"))) {
            throw new ConfigException(
                    folder + " must be a folder of your own with mode 0700, and no link");
        }
        return folder;
    }

    private static File[] list(File folder) {
        return Objects.requireNonNullElse(folder.listFiles(), new File[0]);
    }

    private static void sweep(File made) {
        for (File old : list(made.getParentFile())) {
            long changed = old.lastModified();
            // A folder far from its own hour is the work of a faked clock, which may return.
            if (!old.getName().matches("\\d{1,18}") || made.lastModified() - changed <= HOUR_MS
                    || Math.abs(changed / HOUR_MS - Long.parseLong(old.getName())) > 1) {
                continue;
            }
            try {
                new FileOutputStream(old + ".swept").close();
            } catch (IOException e) {
                // Sweeping only tidies up.
                continue;
            }
            for (File claim : list(old)) {
                claim.delete();
            }
            old.delete();
        }
    }

    /** Returns a slot that is ours alone for that second, or -1 if all are taken. */
    private long claim(long second) throws IOException {
        Path folder = ownFolder().resolve("claims-1/" + second / 3600);
        makeFolder(folder.getParent());
        if (makeFolder(folder)) {
            sweep(folder.toFile());
        }
        long slots = (1L << layout.timeShift - layout.lastBits) - 1;
        long first = Math.floorMod(RANDOM.nextLong(), slots);
        // The top bit makes it 16 digits.
        token = Long.toHexString(RANDOM.nextLong() | Long.MIN_VALUE).getBytes(US_ASCII);
        for (long step = 0; step < slots; step++) {
            long slot = (first + step) % slots;
            path = folder.resolve(second + "-" + slot);
            try {
                Files.write(path, token, CREATE_NEW);
            } catch (FileAlreadyExistsException e) {
                continue;
            }
            // Only after the claim: a sweep that deleted an earlier one has left its mark by now.
            FileTime made = Files.getLastModifiedTime(path);
            Path mark = Path.of(folder + ".swept");
            if (Files.exists(mark) && Files.getLastModifiedTime(mark).compareTo(made) > 0) {
                throw UnavailableException.clockBehind(HOUR_MS - second * 1000 % HOUR_MS);
            }
            return slot;
        }
        return -1;
    }

    /** Takes the first second with a free slot, so that those who wait are served in turn. */
    @Override
    Rectangle obtain(long now, long demand, boolean again, Wait wait) {
        try {
            for (long start = now - now % 1000;; start += 1000) {
                long slot = claim(start / 1000);
                if (slot >= 0) {
                    wait.sleep(SETTLE_NS);
                    return new Rectangle(layout, start, start + 1000, slot << layout.lastBits,
                            1L << layout.lastBits);
                }
                if (start + 1000 - System.currentTimeMillis() > wait.leftNs() / Wait.NS_PER_MS) {
                    throw new UnavailableException("busy",
                            "other processes hold all of local's slots", Duration.ofSeconds(1));
                }
            }
        } catch (NoSuchFileException e) {
            // A folder was removed meanwhile.
            wait.sleep(SETTLE_NS);
            return null;
        } catch (IOException e) {
            throw new ConfigException("local cannot claim a slot: " + e);
        }
    }

    @Override
    Rectangle arrival() {
        return null;
    }

    @Override
    long review(Rectangle chosen, long now, long demand) {
        try (InputStream file = new FileInputStream(path.toFile())) {
            return Arrays.equals(file.readNBytes(token.length), token) ? now + 1 : LOST;
        } catch (IOException e) {
            return LOST;
        }
    }

    @Override
    public Layout layout() {
        return layout;
    }
}
