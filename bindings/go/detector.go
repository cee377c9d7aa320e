package promptpress

// #include <promptpress.h>
import "C"

import (
	"net/http"
	"unsafe"
)

// A Detector tells when a server cut the prompt, and keeps what it needs of earlier requests, in bounded
// memory. It is safe for concurrent use.
type Detector struct {
	handle *handle
}

// NewDetector takes settings as JSON, such as {"window":4096}, or "" for the defaults.
func NewDetector(settings string) (*Detector, error) {
	var pointer *C.promptpress_detector
	var detail C.promptpress_buffer
	status := C.promptpress_detector_new(data(settings), size(settings), &pointer, &detail)
	if err := failure(status, detail); err != nil {
		return nil, err
	}
	return &Detector{own(unsafe.Pointer(pointer), func(p unsafe.Pointer) { C.promptpress_detector_free((*C.promptpress_detector)(p)) })}, nil
}

// Close releases the detector before the garbage collector would. It can be called twice.
func (d *Detector) Close() error {
	return d.handle.close()
}

// Judge judges a finished exchange, for a host that does not use [Transport]: the body of a POST to a URL or
// path, and the whole response. Only requests of one scope are compared.
func (d *Detector) Judge(scope, url string, request []byte, status int, header http.Header, response []byte) (Verdict, error) {
	exchange, err := begin(nil, d, "POST", url, "", options{scope: scope, dryRun: true})
	if err != nil {
		return Verdict{}, err
	}
	defer exchange.close()
	if _, err := exchange.request(request); err != nil {
		return Verdict{}, err
	}
	exchange.respond(status, headerLines(header))
	exchange.feed(response)
	exchange.end(complete)
	if verdict, judged := exchange.verdict(); judged {
		return verdict, nil
	}
	return Verdict{Outcome: Unknown, Reason: "unknown_route"}, nil
}
