package promptpress

// #include <promptpress.h>
import "C"

import (
	"encoding/json"
	"net/http"
	"strings"
	"unsafe"
)

// An exchange is one request and its response. The library makes every decision. One goroutine at a time may
// use it, and its owner must close it.
type exchange struct {
	pointer *C.promptpress_exchange
}

const (
	watched         = C.PROMPTPRESS_WATCHED
	judged          = C.PROMPTPRESS_JUDGED
	isStream        = C.PROMPTPRESS_STREAM
	changesResponse = C.PROMPTPRESS_CHANGES_RESPONSE
	hasSteps        = C.PROMPTPRESS_GROWS
	changesNothing  = C.PROMPTPRESS_CHANGES_NOTHING

	complete  = C.PROMPTPRESS_END_COMPLETE
	broken    = C.PROMPTPRESS_END_BROKEN
	abandoned = C.PROMPTPRESS_END_ABANDONED
)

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
	var flags C.uint32_t
	if o.bypass {
		flags |= C.PROMPTPRESS_BYPASS
	}
	if o.dryRun {
		flags |= C.PROMPTPRESS_DRY_RUN
	}
	url, scope, tag := strings.ToValidUTF8(url, "\uFFFD"), strings.ToValidUTF8(o.scope, "\uFFFD"), strings.ToValidUTF8(o.tag, "\uFFFD")
	withRewriter := func(rewriter unsafe.Pointer) error {
		withBoth := func(detector unsafe.Pointer) error {
			status := C.promptpress_exchange_new((*C.promptpress_rewriter)(rewriter), (*C.promptpress_detector)(detector),
				data(method), size(method), data(url), size(url),
				data(headers), size(headers), data(scope), size(scope), data(tag), size(tag), flags, &e.pointer)
			return failure(status, C.promptpress_buffer{})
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

func (e exchange) close() {
	C.promptpress_exchange_free(e.pointer)
}

func (e exchange) is(state uint32) bool {
	return uint32(C.promptpress_exchange_state(e.pointer))&state != 0
}

func (e exchange) admits() (limit int64, admitted bool) {
	var most C.size_t
	admitted = bool(C.promptpress_exchange_admits(e.pointer, &most))
	return int64(most), admitted
}

func (e exchange) request(body []byte) ([]byte, error) {
	var out C.promptpress_buffer
	status := C.promptpress_exchange_request(e.pointer, data(view(body)), size(view(body)), &out)
	return take(out, body), failure(status, C.promptpress_buffer{})
}

func (e exchange) skip(readFailed bool) error {
	return failure(C.promptpress_exchange_skip(e.pointer, C.bool(readFailed)), C.promptpress_buffer{})
}

// refusal returns the body of the response to a request that is refused.
func (e exchange) refusal() []byte {
	var out C.promptpress_buffer
	C.promptpress_exchange_refusal(e.pointer, &out)
	return take[[]byte](out, nil)
}

func (e exchange) nextStep() (step C.uint32_t, url string, newBody []byte) {
	var outURL, outBody C.promptpress_buffer
	C.promptpress_exchange_step(e.pointer, &step, &outURL, &outBody)
	return step, take(outURL, ""), take[[]byte](outBody, nil)
}

func (e exchange) method() string {
	return static(C.promptpress_exchange_method(e.pointer))
}

func (e exchange) refusalHead() (status int, contentType string) {
	var text C.promptpress_text
	status = int(C.promptpress_exchange_refusal_head(e.pointer, &text))
	return status, static(text)
}

func (e exchange) hold(status int, headers string) C.uint32_t {
	return C.promptpress_exchange_hold(e.pointer, C.uint16_t(status), data(headers), size(headers))
}

func (e exchange) answer(status int, headers string, body []byte) {
	C.promptpress_exchange_answer(e.pointer, C.uint16_t(status), data(headers), size(headers), data(view(body)), size(view(body)))
}

func (e exchange) respond(status int, headers string) {
	C.promptpress_exchange_respond(e.pointer, C.uint16_t(status), data(headers), size(headers))
}

// feed returns the bytes to pass on in the chunk's place, or nil for the chunk itself.
func (e exchange) feed(chunk []byte) []byte {
	var out C.promptpress_buffer
	C.promptpress_exchange_feed(e.pointer, data(view(chunk)), size(view(chunk)), &out)
	return take[[]byte](out, nil)
}

// end returns any last bytes to pass on.
func (e exchange) end(how uint32) []byte {
	var out C.promptpress_buffer
	C.promptpress_exchange_end(e.pointer, C.uint32_t(how), &out)
	return take[[]byte](out, nil)
}

func (e exchange) report() (Report, bool) {
	var out C.promptpress_buffer
	C.promptpress_exchange_report(e.pointer, &out)
	return decode[Report](out)
}

func (e exchange) verdict() (Verdict, bool) {
	var out C.promptpress_buffer
	C.promptpress_exchange_verdict(e.pointer, &out)
	return decode[Verdict](out)
}

func decode[T any](buffer C.promptpress_buffer) (value T, found bool) {
	found = json.Unmarshal(take[[]byte](buffer, nil), &value) == nil
	return value, found
}
