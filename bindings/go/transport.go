package promptpress

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"

	"promptpress/internal/core"
)

// A Transport is an [http.RoundTripper] that rewrites requests to a model and watches their responses. Other
// requests pass untouched. It is safe for concurrent use, as long as its fields don't change.
//
// With the setting grow_window, it gives each request to Ollama a window that holds it, and repairs the messages that a
// local model would miss.
//
// Put it before any transport that signs bodies; a request that is signed already goes on unchanged. In an SDK that
// signs, use [Transport.Middleware].
type Transport struct {
	// Base sends the requests. If nil, it is [http.DefaultTransport].
	Base http.RoundTripper
	// Rewriter and Detector do the work. Either may be nil, to do only the other's job.
	Rewriter *Rewriter
	Detector *Detector
	// OnReport is called before each request is sent, and once more if its body was refused and another went.
	OnReport func(*http.Request, Report)
	// OnVerdict is called once for each request to a model, as its response's body is read or closed.
	OnVerdict func(*http.Request, Verdict)
	// FailOnCut turns a proven cut into a [*CutError]. A plain response is held and the call fails; a stream
	// ends with the error in place of its last event.
	FailOnCut bool
}

// NewTransport makes a transport with a rewriter and a detector, from settings as JSON or "" for the defaults.
//
// Without cgo, the first one starts to compile the WebAssembly module, and waits for that if it has settings to check.
func NewTransport(settings string) (*Transport, error) {
	rewriter, err := NewRewriter(settings)
	if err != nil {
		return nil, err
	}
	detector, err := NewDetector(settings)
	if err != nil {
		return nil, err
	}
	return &Transport{Rewriter: rewriter, Detector: detector}, nil
}

func (t *Transport) base() http.RoundTripper {
	if t.Base == nil {
		return http.DefaultTransport
	}
	return t.Base
}

// CloseIdleConnections passes [http.Client.CloseIdleConnections] on to the base.
func (t *Transport) CloseIdleConnections() {
	if base, can := t.base().(interface{ CloseIdleConnections() }); can {
		base.CloseIdleConnections()
	}
}

// RoundTrip implements [http.RoundTripper].
func (t *Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	return t.send(request, t.base())
}

// Middleware is [Transport.RoundTrip] with next in place of Base. It has the form that anthropic-sdk-go and openai-go
// take:
//
//	option.WithMiddleware(transport.Middleware)
//
// Give it before an option that signs requests, such as Bedrock's.
func (t *Transport) Middleware(request *http.Request, next func(*http.Request) (*http.Response, error)) (*http.Response, error) {
	return t.send(request, roundTripper(next))
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) {
	return f(request)
}

func (t *Transport) send(request *http.Request, base http.RoundTripper) (*http.Response, error) {
	if t.Rewriter == nil && t.Detector == nil {
		return base.RoundTrip(request)
	}
	headers := headerLines(request.Header)
	if request.ContentLength > 0 {
		headers += fmt.Sprintf("Content-Length:%d\n", request.ContentLength)
	}
	exchange, err := begin(t.Rewriter, t.Detector, cmp.Or(request.Method, "GET"), request.URL.String(), headers, optionsOf(request.Context()))
	if err != nil {
		closeBody(request)
		return nil, err
	}
	body := watch(exchange, t, request)
	outgoing, err := prepare(exchange, request)
	tellReport := t.reporter(exchange, request, len(outgoing.original))
	var response *http.Response
	switch {
	case err != nil:
		tellReport()
	case outgoing.refusal != nil:
		tellReport()
		response = ownResponse(request, http.StatusRequestEntityTooLarge, "application/json", outgoing.refusal)
	case exchange.is(core.Grows):
		response, err = sendInSteps(base, exchange, outgoing, tellReport)
	default:
		tellReport()
		response, err = base.RoundTrip(outgoing.toSend(exchange))
	}
	if err != nil || !exchange.is(core.Watched) {
		body.Close()
		return response, err
	}
	return body.attach(response)
}

// reporter returns a function that calls OnReport, once for each body that the exchange has prepared.
func (t *Transport) reporter(e exchange, request *http.Request, bodyBytes int) func() {
	told := map[[2]string]bool{}
	return func() {
		if t.OnReport == nil || t.Rewriter == nil {
			return
		}
		report, found := e.report(bodyBytes)
		if body := [2]string{report.Resent, report.Skipped}; found && !told[body] {
			told[body] = true
			t.OnReport(request, report)
		}
	}
}

func ownResponse(request *http.Request, status int, contentType string, body []byte) *http.Response {
	return &http.Response{
		Status:        fmt.Sprintf("%d %s", status, http.StatusText(status)),
		StatusCode:    status,
		Proto:         "HTTP/1.1",
		ProtoMajor:    1,
		ProtoMinor:    1,
		Header:        http.Header{"Content-Type": {contentType}},
		Body:          io.NopCloser(bytes.NewReader(body)),
		ContentLength: int64(len(body)),
		Request:       request,
	}
}
