// SPDX-License-Identifier: MIT

package snowflake

import (
	"encoding/json"
	"fmt"
	"sync/atomic"
)

const (
	loansRoute = "/internal/loans"

	standingWidth, standingMs = 4, 60_000
	maxWidth, burstMs         = 2048, 300
	pauseMs                   = 1000
)

// loans is SNOWFLAKE_DEVICE=loan+http://. "Loans" in docs/contract.md gives the policy.
type loans struct {
	*service
	// format is the setting's layout, or else the first loan's.
	format atomic.Pointer[Layout]
	// answered is how the background hands over its request. The spender's turns guard the rest.
	answered atomic.Pointer[errand]

	inBackground                         bool
	standingEnd, standingDue, burstAfter int64
}

// An errand is a request for a loan, and then its outcome.
type errand struct {
	width, lengthMs, startMs int64

	loan    *rectangle
	err     error
	endedMs int64
}

func openLoans(set *settings, wanted *Layout, s *span) (source, error) {
	service, err := newService(set)
	if err != nil {
		return nil, err
	}
	l := &loans{service: service}
	l.format.Store(wanted)
	return &spender{supplier: l, timeout: set.timeout, span: s, format: wanted}, nil
}

func parseLoan(data []byte) (*rectangle, bool) {
	var answer map[string]json.RawMessage
	ok := json.Unmarshal(data, &answer) == nil
	get := func(key string) int64 {
		value := int64(-1)
		ok = ok && json.Unmarshal(answer[key], &value) == nil && value>>53 == 0
		return value
	}
	start, end, epochMs := get("not_before_ms"), get("not_after_ms"), get("epoch_ms")
	dc, worker, first, width := get("dc"), get("worker"), get("first_seq"), get("width")
	timeBits, dcBits := get("time_bits"), get("dc_bits")
	workerBits, seqBits := get("worker_bits"), get("seq_bits")
	if !ok || timeBits == 0 || timeBits+dcBits+workerBits+seqBits > 63 || start >= end ||
		dc>>dcBits != 0 || worker>>workerBits != 0 || width == 0 || first+width > 1<<seqBits {
		return nil, false
	}
	widths := [4]uint8{uint8(timeBits), uint8(dcBits), uint8(workerBits), uint8(seqBits)}
	return &rectangle{moduleLayout(widths, epochMs), start, end,
		(dc<<workerBits|worker)<<seqBits | first, width}, true
}

func (e *errand) body() string {
	now, start := nowMs(), ""
	// After a step back of the clock, the last loan may end too late to be continued.
	if now < e.startMs && e.startMs < now+e.lengthMs {
		start = fmt.Sprint(`, "start_ms": `, e.startMs)
	}
	return fmt.Sprintf(`{"now_ms": %d, "width": %d, "length_ms": %d%s}`,
		now, e.width, e.lengthMs, start)
}

func (l *loans) run(e *errand) *errand {
	loan, err := ask(l.service, loansRoute, e.body, parseLoan)
	if err == nil {
		l.format.CompareAndSwap(nil, loan.layout)
		err = l.format.Load().require(loan.layout)
	}
	if e.err, e.endedMs = err, nowMs(); err == nil {
		e.loan = loan
	}
	return e
}

// settle works out when to ask next.
func (l *loans) settle(e *errand) (*rectangle, error) {
	switch {
	case e.lengthMs == standingMs:
		if e.loan != nil {
			l.standingEnd = e.loan.end
		}
		l.standingDue = e.endedMs + most((l.standingEnd-e.endedMs)/2, pauseMs)
	case e.loan == nil:
		l.burstAfter = e.endedMs + pauseMs
	case e.loan.width < e.width:
		l.burstAfter = e.loan.end
	}
	return e.loan, e.err
}

func (l *loans) standing() *errand {
	return &errand{width: standingWidth, lengthMs: standingMs, startMs: l.standingEnd}
}

func burst(demand int64) *errand {
	return &errand{width: least(demand, maxWidth), lengthMs: burstMs}
}

func (l *loans) obtain(_, demand int64, again bool, _ int64) (*rectangle, error) {
	// With nothing in hand, any of these that is still to come was set before a clock step.
	l.standingEnd, l.standingDue, l.burstAfter = 0, 0, 0
	if again {
		// The last loan ended before it came. Do not flood a service whose loans all do.
		sleep(maxWaitMs * 1e6)
	} else if demand > standingWidth {
		return l.settle(l.run(burst(demand)))
	}
	return l.settle(l.run(l.standing()))
}

func (l *loans) arrival() (loan *rectangle) {
	if e := l.answered.Swap(nil); e != nil {
		l.inBackground = false
		loan, _ = l.settle(e)
	}
	return loan
}

func (l *loans) review(chosen *rectangle, now, demand int64) int64 {
	switch {
	case l.inBackground:
	case now >= l.standingDue:
		l.start(l.standing())
	case demand > 2*chosen.width && chosen.width < maxWidth && now >= l.burstAfter:
		l.start(burst(demand))
	}
	if l.inBackground {
		return now + 1
	}
	return l.standingDue
}

func (l *loans) start(e *errand) {
	l.inBackground = true
	go func() { l.answered.Store(l.run(e)) }()
}

func (l *loans) layout() (*Layout, error) {
	if layout := l.format.Load(); layout != nil {
		return layout, nil
	}
	return l.service.layout()
}
