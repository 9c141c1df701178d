// SPDX-License-Identifier: MIT

package snowflake

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync"
	"time"
)

const maxAnswer = 1 << 20

var (
	scheme    = regexp.MustCompile(`(?i)^(loan\+)?https?://`)
	separator = regexp.MustCompile(`(?i)\s*,\s*((loan\+)?https?://)`)
	notInURL  = regexp.MustCompile(`[^!-~]|[@?#]`)
)

// An address is that of one replica, or of a balancer.
type address struct {
	url, hostPort string
	tls           *tls.Config
}

func hasLoanPrefix(text string) bool { return strings.HasPrefix(strings.ToLower(text), "loan+") }

// trusted adds SSL_CERT_FILE to the system's roots, which Go does not do on macOS or Windows.
func trusted() *x509.CertPool {
	pem, err := os.ReadFile(os.Getenv("SSL_CERT_FILE"))
	if err != nil {
		return nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	roots.AppendCertsFromPEM(pem)
	return roots
}

func parseAddresses(setting string) (all []*address, err error) {
	for _, text := range strings.Split(separator.ReplaceAllString(setting, "\x00$1"), "\x00") {
		if hasLoanPrefix(setting) && hasLoanPrefix(text) {
			text = text[len("loan+"):]
		}
		parts, err := url.Parse(text)
		if err != nil || parts.Scheme != "http" && parts.Scheme != "https" ||
			parts.Hostname() == "" || strings.Contains(parts.Host, ",") ||
			number(parts.Port()) > 65535 || notInURL.MatchString(text) {
			// It may hold a password, so it is not shown.
			return nil, errors.New("snowflake: the service's address must be " +
				"[loan+]http[s]://HOST[:PORT][/PATH], or several with commas between; " +
				"a token goes in the file SNOWFLAKE_TOKEN_FILE")
		}
		to, port := &address{url: strings.TrimRight(text, "/")}, "80"
		if parts.Scheme == "https" {
			to.tls, port = &tls.Config{ServerName: parts.Hostname(), RootCAs: trusted()}, "443"
		}
		if parts.Port() != "" {
			port = parts.Port()
		}
		to.hostPort = net.JoinHostPort(parts.Hostname(), port)
		all = append(all, to)
	}
	return all, nil
}

// A link is one connection. An http.Transport would not let us say which one a request uses.
type link struct {
	to       *address
	stream   net.Conn
	limited  io.LimitedReader
	reader   *bufio.Reader
	reusable bool

	// mu lets another goroutine close the link while it connects.
	mu     sync.Mutex
	socket net.Conn
	closed bool
}

func (l *link) connect(ctx context.Context, limit time.Duration) error {
	socket, err := (&net.Dialer{Timeout: limit}).DialContext(ctx, "tcp", l.to.hostPort)
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.socket, l.stream = socket, socket; l.closed {
		socket.Close()
	}
	if l.to.tls != nil {
		l.stream = tls.Client(socket, l.to.tls)
	}
	l.limited.R, l.reader = l.stream, bufio.NewReader(&l.limited)
	return nil
}

func (l *link) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed = true; l.socket != nil {
		l.socket.Close()
	}
}

// exchange returns the answer to a request, with its body.
func (l *link) exchange(ctx context.Context, r *request) (*http.Response, []byte, error) {
	if l.stream == nil {
		if err := l.connect(ctx, r.left()); err != nil {
			return nil, nil, err
		}
	}
	l.stream.SetDeadline(time.Now().Add(r.left()))
	outgoing, err := r.make(l.to)
	if err == nil {
		err = outgoing.Write(l.stream)
	}
	if err != nil {
		return nil, nil, err
	}
	var body []byte
	l.limited.N = maxAnswer + 1
	response, err := http.ReadResponse(l.reader, outgoing)
	if err == nil {
		body, err = io.ReadAll(response.Body)
		l.reusable = !response.Close && l.reader.Buffered() == 0
	}
	if l.limited.N == 0 {
		err = errors.New("the answer is too large")
	}
	return response, body, err
}
