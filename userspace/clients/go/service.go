// SPDX-License-Identifier: MIT

package snowflake

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"sort"
	"strconv"
	"strings"
	"time"
)

const (
	maxCount     = 10_000
	maxTokenFile = 1 << 20
)

var (
	comment      = regexp.MustCompile(`(^|\s)#.*`)
	validToken   = regexp.MustCompile(`^[!-~]{1,256}$`)
	validState   = regexp.MustCompile(`^[a-z_]{1,32}$`)
	validSeconds = regexp.MustCompile(`^[0-9]{1,9}$`)
	control      = regexp.MustCompile(`\p{Cc}`)
)

// service is a client of snowflake-httpd.
type service struct {
	replicas
	tokenFile string
}

func newService(set *settings) (*service, error) {
	all, err := parseAddresses(set.device)
	if err != nil {
		return nil, err
	}
	first := all[random()%uint64(len(all))]
	return &service{replicas{addresses: all, timeout: set.timeout, preferred: first}, set.tokenFile}, nil
}

func openService(set *settings) (source, error) { return newService(set) }

func readToken(path string) (string, error) {
	var data []byte
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		data, err = io.ReadAll(io.LimitReader(file, maxTokenFile+1))
	}
	if err != nil {
		return "", fmt.Errorf("snowflake: cannot read the token file: %w", err)
	} else if len(data) > maxTokenFile {
		return "", fmt.Errorf("snowflake: the token file %s is too large; the limit is 1 MiB", path)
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

// oneLine makes what a server sent fit for a log.
func oneLine(text string) string {
	return control.ReplaceAllString(fmt.Sprintf("%.500s", text), " ")
}

func unreachable(to *address, cause string) error {
	return &UnavailableError{"unreachable", to.url + ": " + oneLine(cause), 0}
}

func failure(route string, to *address, response *http.Response, body []byte) error {
	// A value of the wrong type stays empty, as all do if this is not JSON.
	var answer struct {
		Error struct{ Message, State string }
	}
	json.Unmarshal(body, &answer)
	status, state := response.StatusCode, answer.Error.State
	detail := fmt.Sprint(to.url, " answered ", status)
	if answer.Error.Message != "" {
		detail += ": " + oneLine(answer.Error.Message)
	}
	switch {
	case status == http.StatusTooManyRequests:
		state = "rate_limited"
	case status < 300 || status == http.StatusRequestTimeout:
		state = ""
	case status == http.StatusUnauthorized:
		return fmt.Errorf("snowflake: %s; check SNOWFLAKE_TOKEN_FILE", detail)
	case status == http.StatusNotFound && route == loansRoute:
		return fmt.Errorf("snowflake: %s; the service does not lend, or that is not its address", detail)
	case status < 500 && status != http.StatusConflict:
		return fmt.Errorf("snowflake: %s; is that the address of snowflake-httpd?", detail)
	}
	if !validState.MatchString(state) {
		state = "unreachable"
	}
	seconds := number(validSeconds.FindString(response.Header.Get("Retry-After")))
	return &UnavailableError{state, detail, time.Duration(seconds) * time.Second}
}

// ask posts what body returns, or sends a GET if that is nil. read says whether an answer is the
// service's, and may be called for several at once.
func ask[T any](s *service, route string, body func() string,
	read func([]byte) (T, bool)) (result T, err error) {
	r := &request{route: route, body: body}
	if body != nil && s.tokenFile != "" {
		if r.token, err = readToken(s.tokenFile); err != nil {
			return result, err
		}
	}
	r.judge = func(to *address, response *http.Response, data []byte) (any, error) {
		if response.StatusCode != http.StatusOK {
			return nil, failure(route, to, response, data)
		} else if value, ok := read(data); ok {
			return value, nil
		}
		var status struct{ State string }
		if json.Unmarshal(data, &status); status.State == "no_device" {
			return nil, &UnavailableError{"no_device", to.url + " has no device", 0}
		}
		return nil, unreachable(to, "it did not answer as snowflake-httpd does")
	}
	value, err := s.replicas.ask(r)
	result, _ = value.(T)
	return result, err
}

func parseIDs(data []byte, count int64) ([]ID, bool) {
	var answer struct{ IDs []string }
	if json.Unmarshal(data, &answer) != nil || int64(len(answer.IDs)) != count {
		return nil, false
	}
	ids := make([]ID, count)
	for i, text := range answer.IDs {
		id, err := strconv.ParseUint(text, 10, 63)
		if ids[i] = ID(id); err != nil || i > 0 && ids[i] <= ids[i-1] {
			return nil, false
		}
	}
	return ids, true
}

func sortIDs(ids []ID) {
	sort.Slice(ids, func(i, j int) bool { return uint64(ids[i]) < uint64(ids[j]) })
}

func (s *service) fill(ids []ID) error {
	for rest := ids; len(rest) > 0; {
		count := least(int64(len(rest)), maxCount)
		some, err := ask(s, "/internal/ids",
			func() string { return fmt.Sprintf(`{"count": %d, "format": "string"}`, count) },
			func(data []byte) ([]ID, bool) { return parseIDs(data, count) })
		if err != nil {
			return err
		}
		rest = rest[copy(rest, some):]
	}
	// Replicas whose clocks differ may have answered.
	if len(ids) > maxCount {
		sortIDs(ids)
	}
	return nil
}

func (s *service) layout() (*Layout, error) {
	spec, err := ask(s, "/status", nil, func(data []byte) (string, bool) {
		var status struct {
			State  string
			Device struct{ Layout string }
		}
		json.Unmarshal(data, &status)
		return status.Device.Layout, status.Device.Layout != "" && status.State != "no_device"
	})
	if err != nil {
		return nil, err
	}
	return ParseLayout(spec)
}

func (s *service) maxBatch() int { return 1000 }
