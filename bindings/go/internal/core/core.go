// Package core is the interface to the Rust core, which makes every decision. Package native links the core with cgo,
// and package wasm runs it in wazero. No other code knows which of them it has.
//
// It follows the C API, so include/promptpress.h describes each call in full. The core reads an input only during the
// call. An output is nil where the input is unchanged.
package core

import (
	"errors"
	"unsafe"
)

// ErrFault is a panic or a trap in the core.
var ErrFault = errors.New("promptpress: an internal fault")

// A Library is one back end. It is safe for concurrent use, and so are its rewriters and detectors.
type Library interface {
	Version() string
	NewRewriter(settings string) (Rewriter, error)
	NewDetector(settings string) (Detector, error)
	// Begin takes a rewriter, a detector or both. The exchange may outlive them.
	Begin(Rewriter, Detector, Head) Exchange
}

// A Rewriter rewrites by one set of settings.
type Rewriter interface {
	Warning() (string, error)
	Compact(text, tool, arguments string) (compacted []byte, passedOver string, err error)
	MinifyTool(name, description, schema string) (newDescription, newSchema []byte, err error)
	Free()
}

// A Detector remembers earlier requests.
type Detector interface {
	Free()
}

// A Head is what is known of a request before its body. All but the headers is UTF-8.
type Head struct {
	Method, URL, Headers, Scope, Tag string
	Options                          uint32
}

// An Exchange is one request and its response. One goroutine at a time may use it, and its owner must free it.
type Exchange interface {
	// HasFailed tells of a fault in the core. From then on no result counts, but for the bytes of Feed and End.
	HasFailed() bool
	State() uint32

	Admits() (limit int64, admitted bool)
	// Request and Skip give a refusal if the request must not be sent. It is the body of the 413 response.
	Request(body []byte) (rewritten, refusal []byte)
	Skip(readFailed bool) (refusal []byte)
	Report() []byte

	Step() Step
	Hold(status int, headers string) uint32
	Answer(status int, headers string, body []byte)

	Respond(status int, headers string)
	Feed(chunk []byte) []byte
	End(how uint32) []byte
	Verdict() []byte

	Free()
}

// A Step is the next thing to do in sending a request.
type Step struct {
	Kind        uint32
	Body        []byte
	Method, URL string // for StepAsk
	Status      int    // for StepRefuse, as is ContentType
	ContentType string
}

// View shares the bytes, which must not change while the string is in use.
func View(bytes []byte) string {
	return unsafe.String(unsafe.SliceData(bytes), len(bytes))
}
