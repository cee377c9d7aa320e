package promptpress

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"promptpress/internal/core"
)

// ErrRefused is returned for a body over the limit when the settings say refuse_oversize.
var ErrRefused = errors.New("promptpress: the request body is over max_body_bytes")

// The reason that a report or a verdict gives after a panic or a trap in the core.
const internalFault = "internal_fault"

// An exchange is one request and its response. The core makes every decision. One goroutine at a time may
// use it, and its owner must free it.
type exchange struct {
	core.Exchange
	options options
}

func headerLines(header http.Header) string {
	var lines strings.Builder
	for name, values := range header {
		for _, value := range values {
			lines.WriteString(name + ":" + value + "\n")
		}
	}
	return lines.String()
}

// begin takes a rewriter, a detector or both.
func begin(r *Rewriter, d *Detector, method, url, headers string, o options) (e exchange, err error) {
	utf8 := func(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
	head := core.Head{Method: utf8(method), URL: utf8(url), Headers: headers, Scope: utf8(o.scope), Tag: utf8(o.tag)}
	if o.bypass {
		head.Options |= core.Bypass
	}
	if o.dryRun {
		head.Options |= core.DryRun
	}
	withRewriter := func(rewriter core.Rewriter) error {
		withBoth := func(detector core.Detector) error {
			e = exchange{library.Begin(rewriter, detector, head), o}
			return nil
		}
		if d == nil {
			return withBoth(nil)
		}
		return d.handle.use(withBoth)
	}
	if r == nil {
		err = withRewriter(nil)
	} else {
		err = r.handle.use(withRewriter)
	}
	return e, err
}

// is tells whether any of these states holds. After a fault, none does.
func (e exchange) is(states uint32) bool {
	return !e.HasFailed() && e.State()&states != 0
}

func (e exchange) report(bodyBytes int) (Report, bool) {
	text := e.Report()
	if e.HasFailed() {
		return Report{Skipped: internalFault, Tag: e.options.tag, BytesBefore: bodyBytes, BytesAfter: bodyBytes}, true
	}
	return decode[Report](text)
}

func (e exchange) verdict() (Verdict, bool) {
	text := e.Verdict()
	if e.HasFailed() {
		const message = "promptpress had an internal fault, so this exchange was not judged"
		return Verdict{Outcome: Unknown, Reason: internalFault, Tag: e.options.tag, Message: message}, true
	}
	return decode[Verdict](text)
}

func decode[T any](text []byte) (value T, found bool) {
	found = json.Unmarshal(text, &value) == nil
	return value, found
}
