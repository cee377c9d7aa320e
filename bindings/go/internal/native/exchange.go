package native

/*
#cgo noescape promptpress_exchange_feed
#cgo nocallback promptpress_exchange_feed
#cgo nocallback promptpress_exchange_state
#include <promptpress.h>
*/
import "C"

import "promptpress/internal/core"

type exchange struct {
	pointer   *C.promptpress_exchange
	hasFailed bool
}

func (e *exchange) check(status C.promptpress_status) {
	e.hasFailed = e.hasFailed || status == core.Internal
}

// output makes a call that gives one buffer.
func (e *exchange) output(call func(*C.promptpress_buffer) C.promptpress_status) []byte {
	var out C.promptpress_buffer
	e.check(call(&out))
	return take(out)
}

func (e *exchange) refusalAfter(status C.promptpress_status) []byte {
	if e.check(status); status != core.Refused {
		return nil
	}
	return e.output(func(out *C.promptpress_buffer) C.promptpress_status {
		return C.promptpress_exchange_refusal(e.pointer, out)
	})
}

func (e *exchange) HasFailed() bool {
	return e.hasFailed
}

func (e *exchange) State() uint32 {
	return uint32(C.promptpress_exchange_state(e.pointer))
}

func (e *exchange) Admits() (int64, bool) {
	var limit C.size_t
	admitted := C.promptpress_exchange_admits(e.pointer, &limit)
	return int64(limit), bool(admitted)
}

func (e *exchange) Request(body []byte) (rewritten, refusal []byte) {
	var out C.promptpress_buffer
	text := core.View(body)
	status := C.promptpress_exchange_request(e.pointer, data(text), size(text), &out)
	return take(out), e.refusalAfter(status)
}

func (e *exchange) Skip(readFailed bool) (refusal []byte) {
	return e.refusalAfter(C.promptpress_exchange_skip(e.pointer, C.bool(readFailed)))
}

func (e *exchange) Report() []byte {
	return e.output(func(out *C.promptpress_buffer) C.promptpress_status {
		return C.promptpress_exchange_report(e.pointer, out)
	})
}

func (e *exchange) Step() core.Step {
	var kind C.uint32_t
	var url, body C.promptpress_buffer
	e.check(C.promptpress_exchange_step(e.pointer, &kind, &url, &body))
	step := core.Step{Kind: uint32(kind), URL: string(take(url)), Body: take(body)}
	switch kind {
	case core.StepAsk:
		step.Method = static(C.promptpress_exchange_method(e.pointer))
	case core.StepRefuse:
		var contentType C.promptpress_text
		step.Status = int(C.promptpress_exchange_refusal_head(e.pointer, &contentType))
		step.ContentType = static(contentType)
	}
	return step
}

func (e *exchange) Hold(status int, headers string) uint32 {
	return uint32(C.promptpress_exchange_hold(e.pointer, C.uint16_t(status), data(headers), size(headers)))
}

func (e *exchange) Answer(status int, headers string, body []byte) {
	text := core.View(body)
	e.check(C.promptpress_exchange_answer(e.pointer, C.uint16_t(status), data(headers), size(headers), data(text), size(text)))
}

func (e *exchange) Respond(status int, headers string) {
	e.check(C.promptpress_exchange_respond(e.pointer, C.uint16_t(status), data(headers), size(headers)))
}

func (e *exchange) Feed(chunk []byte) []byte {
	if e.hasFailed {
		return nil
	}
	var out C.promptpress_buffer
	text := core.View(chunk)
	e.check(C.promptpress_exchange_feed(e.pointer, data(text), size(text), &out))
	return take(out)
}

func (e *exchange) End(how uint32) []byte {
	if e.hasFailed {
		return nil
	}
	return e.output(func(out *C.promptpress_buffer) C.promptpress_status {
		return C.promptpress_exchange_end(e.pointer, C.uint32_t(how), out)
	})
}

func (e *exchange) Verdict() []byte {
	return e.output(func(out *C.promptpress_buffer) C.promptpress_status {
		return C.promptpress_exchange_verdict(e.pointer, out)
	})
}

func (e *exchange) Free() {
	C.promptpress_exchange_free(e.pointer)
}
