// SPDX-License-Identifier: MIT

package snowflake

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	maxCount  = 10_000
	maxAnswer = 1 << 20
)

var (
	comment    = regexp.MustCompile(`(^|\s)#.*`)
	validToken = regexp.MustCompile(`^[!-~]{1,256}$`)
	notInURL   = regexp.MustCompile(`[^!-~]|[@?#]`)
)

// service is a client of snowflake-httpd.
type service struct {
	url, tokenFile string
	client         http.Client
}

// answer has what we read from any of the service's bodies.
type answer struct {
	IDs    []string
	State  string
	Device struct{ Layout string }
	Error  struct{ Message, State string }
}

func openService(address, tokenFile string, timeout time.Duration) (source, error) {
	parts, err := url.Parse(address)
	if err != nil || parts.Hostname() == "" || number(parts.Port()) > 65535 ||
		notInURL.MatchString(address) {
		// It may hold a password, so it is not shown.
		return nil, errors.New("snowflake: the service's address must be " +
			"http[s]://HOST[:PORT][/PATH]; a token goes in the file SNOWFLAKE_TOKEN_FILE")
	}
	return &service{strings.TrimRight(address, "/"), tokenFile, http.Client{
		Transport:     &http.Transport{MaxIdleConnsPerHost: 8, IdleConnTimeout: time.Minute},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Timeout:       timeout,
	}}, nil
}

func readToken(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("snowflake: cannot read the token file: %w", err)
	}
	isBreak := func(c rune) bool { return c == '\r' || c == '\n' }
	for _, line := range strings.FieldsFunc(strings.TrimPrefix(string(data), "\ufeff"), isBreak) {
		line = strings.TrimSpace(comment.ReplaceAllString(line, ""))
		if validToken.MatchString(line) {
			return line, nil
		} else if line != "" {
			break
		}
	}
	return "", fmt.Errorf("snowflake: the token file %s must have a token alone on a line, "+
		"in ASCII", path)
}

func (s *service) unreachable(cause any) error {
	return &UnavailableError{"unreachable", fmt.Sprintf("%s: %v", s.url, cause), 0}
}

func (s *service) garbled() error {
	return s.unreachable("it did not answer as snowflake-httpd does")
}

func (s *service) ask(method, route, body string) (a answer, err error) {
	request, err := http.NewRequest(method, s.url+route, strings.NewReader(body))
	if err != nil {
		return a, err
	}
	if body != "" {
		request.Header.Set("Content-Type", "application/json")
		// Never sent. It lets net/http repeat the request if an idle connection was closed.
		request.Header["Idempotency-Key"] = nil
	}
	if body != "" && s.tokenFile != "" {
		token, err := readToken(s.tokenFile)
		if err != nil {
			return a, err
		}
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := s.client.Do(request)
	if err != nil {
		return a, s.unreachable(errors.Unwrap(err))
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	if err != nil {
		return a, s.unreachable(err)
	}
	if json.Unmarshal(data, &a) != nil {
		a = answer{}
	}
	if response.StatusCode != http.StatusOK {
		return a, s.failure(response, a)
	}
	return a, nil
}

func (s *service) failure(response *http.Response, a answer) error {
	status, state := response.StatusCode, a.Error.State
	detail := fmt.Sprint(s.url, " answered ", status)
	if a.Error.Message != "" {
		detail += ": " + a.Error.Message
	}
	switch {
	case status == http.StatusUnauthorized:
		return fmt.Errorf("snowflake: %s; check SNOWFLAKE_TOKEN_FILE", detail)
	case status == http.StatusTooManyRequests:
		state = "rate_limited"
	case status < 500:
		return fmt.Errorf("snowflake: %s; is that the address of snowflake-httpd?", detail)
	case state == "":
		state = "unreachable"
	}
	seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 31)
	return &UnavailableError{state, detail, time.Duration(seconds) * time.Second}
}

func (s *service) fill(ids []ID) error {
	for len(ids) > 0 {
		count := len(ids)
		if count > maxCount {
			count = maxCount
		}
		body := fmt.Sprintf(`{"count": %d, "format": "string"}`, count)
		a, err := s.ask(http.MethodPost, "/internal/ids", body)
		if err != nil {
			return err
		} else if len(a.IDs) != count {
			return s.garbled()
		}
		for i, text := range a.IDs {
			id, err := strconv.ParseUint(text, 10, 63)
			if ids[i] = ID(id); err != nil || i > 0 && ids[i] <= ids[i-1] {
				return s.garbled()
			}
		}
		ids = ids[count:]
	}
	return nil
}

func (s *service) layout() (*Layout, error) {
	a, err := s.ask(http.MethodGet, "/status", "")
	switch {
	case err != nil:
		return nil, err
	case a.State == "no_device":
		return nil, &UnavailableError{"no_device", s.url + " has no device", 0}
	case a.Device.Layout == "":
		return nil, s.garbled()
	}
	return ParseLayout(a.Device.Layout)
}

func (s *service) maxBatch() int { return 1000 }

func (s *service) close() { s.client.CloseIdleConnections() }
