// SPDX-License-Identifier: MIT
package snowflake.device;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.Socket;
import java.util.function.Supplier;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;

/**
 * One connection to the service. Neither of the JDK's HTTP clients lets its caller ask for a new
 * connection, or close one that hangs. It has no time-out: another thread closes it.
 */
final class Link {
    final Address to;

    private final Socket socket = new Socket(Proxy.NO_PROXY);
    private InputStream in;
    private OutputStream out;

    Link(Address to) {
        this.to = to;
    }

    private void connect() throws IOException {
        socket.setTcpNoDelay(true);
        socket.connect(new InetSocketAddress(to.host, to.port));
        Socket stream = socket;
        if (to.tls != null) {
            var secure = (SSLSocket) to.tls.createSocket(socket, to.host, to.port, true);
            SSLParameters parameters = secure.getSSLParameters();
            parameters.setEndpointIdentificationAlgorithm("HTTPS");
            secure.setSSLParameters(parameters);
            secure.startHandshake();
            stream = secure;
        }
        in = new BufferedInputStream(stream.getInputStream());
        out = stream.getOutputStream();
    }

    /** Posts what body gives, or sends a GET if that is null. Each header ends its own line. */
    Answer exchange(String route, String headers, Supplier<String> body) throws IOException {
        if (in == null) {
            connect();
        }
        String head = to.path + route + " HTTP/1.1\r\nHost: " + to.authority + "\r\n" + headers;
        String request = "GET " + head + "\r\n";
        if (body != null) {
            String json = body.get();
            request = "POST " + head + "Content-Type: application/json\r\nContent-Length: "
                    + json.length() + "\r\n\r\n" + json;
        }
        out.write(request.getBytes(ISO_8859_1));
        return new Answer(in);
    }

    void close() {
        try {
            socket.close();
        } catch (IOException e) {
            // The descriptor is gone all the same.
        }
    }
}
