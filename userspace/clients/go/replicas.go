// SPDX-License-Identifier: MIT

package snowflake

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"time"
)

const (
	maxAttempts = 10
	maxIdle     = 8
)

type request struct {
	route, token string
	// body is called for each attempt, and is nil for a GET.
	body func() string
	// judge turns an answer into the result, or into the package's error.
	judge    func(to *address, response *http.Response, body []byte) (any, error)
	deadline int64
}

func (r *request) left() time.Duration { return time.Duration(r.deadline - nanotime()) }

func (r *request) make(to *address) (*http.Request, error) {
	if r.body == nil {
		return http.NewRequest(http.MethodGet, to.url+r.route, nil)
	}
	made, err := http.NewRequest(http.MethodPost, to.url+r.route, strings.NewReader(r.body()))
	if err != nil {
		return nil, err
	}
	made.Header.Set("Content-Type", "application/json")
	if r.token != "" {
		made.Header.Set("Authorization", "Bearer "+r.token)
	}
	return made, nil
}

type outcome struct {
	link   *link
	took   time.Duration
	result any
	err    error
}

func (r *request) attempt(ctx context.Context, l *link) outcome {
	start := nanotime()
	response, body, err := l.exchange(ctx, r)
	if err != nil {
		return outcome{link: l, err: unreachable(l.to, err.Error())}
	}
	took := time.Duration(nanotime() - start)
	result, err := r.judge(l.to, response, body)
	return outcome{l, took, result, err}
}

// replicas gets a request answered at any of its addresses: "HTTP" in docs/contract.md.
type replicas struct {
	addresses []*address
	timeout   time.Duration

	// mu guards the fields below it.
	mu        sync.Mutex
	preferred *address
	lastTook  time.Duration
	idle      []*link
	closed    bool
}

// begin returns the link of a request's first attempt, and how long each attempt runs alone.
func (rs *replicas) begin() (first *link, patience time.Duration) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	patience = time.Duration(most(int64(rs.timeout/100), int64(2*rs.lastTook)))
	if last := len(rs.idle) - 1; last >= 0 {
		first, rs.idle = rs.idle[last], rs.idle[:last]
		return first, patience
	}
	return &link{to: rs.preferred}, patience
}

func (rs *replicas) keep(won outcome) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if rs.preferred != won.link.to {
		rs.dropIdle()
	}
	rs.preferred, rs.lastTook = won.link.to, won.took
	if won.link.reusable && !rs.closed && len(rs.idle) < maxIdle {
		rs.idle = append(rs.idle, won.link)
	} else {
		won.link.close()
	}
}

func (rs *replicas) dropIdle() {
	for _, l := range rs.idle {
		l.close()
	}
	rs.idle = nil
}

func (rs *replicas) close() {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	rs.closed = true
	rs.dropIdle()
}

// after returns the next address in turn that has not said no, if there is one.
func (rs *replicas) after(last *address, saidNo map[*address]bool) *address {
	at := 0
	for rs.addresses[at] != last {
		at++
	}
	for step := range rs.addresses {
		if next := rs.addresses[(at+1+step)%len(rs.addresses)]; !saidNo[next] {
			return next
		}
	}
	return nil
}

func (rs *replicas) ask(r *request) (any, error) {
	r.deadline = nanotime() + int64(rs.timeout)
	allowed := most(maxAttempts, int64(len(rs.addresses)))
	outcomes, running := make(chan outcome, allowed), map[*link]bool{}
	ctx, cancel := context.WithCancel(context.Background())
	defer func() {
		cancel()
		for l := range running {
			l.close()
		}
	}()

	var err error
	saidNo := map[*address]bool{}
	newest, patience := rs.begin()
	for next := newest; next != nil || len(running) > 0 && r.left() > 0; {
		wait := r.left()
		if next != nil {
			running[next] = true
			go func(l *link) { outcomes <- r.attempt(ctx, l) }(next)
			newest, next, allowed = next, nil, allowed-1
			wait = time.Duration(least(int64(wait), int64(patience)))
		}
		if ended, ok := await(outcomes, wait); ok {
			delete(running, ended.link)
			if ended.err == nil {
				rs.keep(ended)
				return ended.result, nil
			}
			ended.link.close()
			state := stateOf(ended.err)
			if state == "" || state == "rate_limited" {
				saidNo[ended.link.to] = true
			}
			if err == nil || state != "unreachable" || stateOf(err) == "unreachable" {
				err = ended.err
			}
		}
		if to := rs.after(newest.to, saidNo); to != nil && allowed > 0 && r.left() > 0 {
			next = &link{to: to}
		}
	}
	if err == nil {
		err = unreachable(newest.to, "timed out")
	}
	return nil, err
}

func await(outcomes <-chan outcome, limit time.Duration) (ended outcome, ok bool) {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case ended, ok = <-outcomes:
	case <-timer.C:
	}
	return ended, ok
}
