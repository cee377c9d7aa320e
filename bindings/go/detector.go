package promptpress

import (
	"net/http"

	"promptpress/internal/core"
)

// A Detector tells when a server cut the prompt, and keeps what it needs of earlier requests, in bounded
// memory. It is safe for concurrent use.
type Detector struct {
	handle *handle[core.Detector]
}

// NewDetector takes settings as JSON, such as {"window":4096}, or "" for the defaults.
func NewDetector(settings string) (*Detector, error) {
	detector, err := library.NewDetector(settings)
	if err != nil {
		return nil, err
	}
	return &Detector{own(detector)}, nil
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
	defer exchange.Free()
	exchange.Request(request)
	exchange.Respond(status, headerLines(header))
	exchange.Feed(response)
	exchange.End(core.EndComplete)
	if verdict, judged := exchange.verdict(); judged {
		return verdict, nil
	}
	return Verdict{Outcome: Unknown, Reason: "unknown_route"}, nil
}
