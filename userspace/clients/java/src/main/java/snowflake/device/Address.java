// SPDX-License-Identifier: MIT
package snowflake.device;

import java.net.MalformedURLException;
import java.net.URI;
import java.net.URL;
import java.util.ArrayList;
import java.util.List;
import javax.net.ssl.HttpsURLConnection;
import javax.net.ssl.SSLSocketFactory;

/** The address of one replica of the HTTP service, or of a balancer. */
final class Address {
    private static final String LOAN = "(?i)^loan\\+";

    final String url;
    final String authority;
    final String path;
    final String host;
    final int port;
    /** Null for plain HTTP. */
    final SSLSocketFactory tls;

    private Address(String text) throws MalformedURLException {
        url = text.replaceAll("/+$", "");
        // A URI would find no host in a name with an underscore.
        URL parts = URI.create(url).toURL();
        authority = parts.getAuthority();
        path = parts.getPath();
        host = parts.getHost().replaceAll("[\\[\\]]", "");
        port = parts.getPort() < 0 ? parts.getDefaultPort() : parts.getPort();
        if (!text.matches("[!-~&&[^@?#]]+") || !host.matches("[^,]+") || port >> Short.SIZE != 0) {
            throw new MalformedURLException();
        }
        tls = "https".equals(parts.getProtocol()) ? HttpsURLConnection.getDefaultSSLSocketFactory()
                : null;
    }

    static boolean isRemote(String setting) {
        return setting.matches("(?is)(loan\\+)?https?://.*");
    }

    static boolean borrows(String setting) {
        return setting.matches("(?is)loan\\+https?://.*");
    }

    static List<Address> parseAll(String setting) {
        List<Address> all = new ArrayList<>();
        try {
            for (String text : setting.split("(?i)\\s*,\\s*(?=(loan\\+)?https?://)")) {
                all.add(new Address(borrows(setting) ? text.replaceFirst(LOAN, "") : text));
            }
            return all;
        } catch (IllegalArgumentException | MalformedURLException e) {
            // It may hold a password, so it is not shown.
            throw new ConfigException("the service's address must be "
                    + "[loan+]http[s]://HOST[:PORT][/PATH], or several with commas between; "
                    + "a token goes in the file SNOWFLAKE_TOKEN_FILE");
        }
    }

    UnavailableException unreachable(Object cause) {
        return new UnavailableException("unreachable", url + ": " + cause, null);
    }
}
