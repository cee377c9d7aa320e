//go:build cgo

package promptpress

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
)

// A Transport is an [http.RoundTripper] that rewrites requests to a model and watches their responses. Other
// requests pass untouched. It is safe for concurrent use, as long as its fields don't change.
//
// With the setting grow_window, it gives each request to Ollama a window that holds it, and repairs the messages that a
// local model would miss.
//
// Put it before any transport that signs bodies; a request that is signed already goes on unchanged.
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
	if t.Rewriter == nil && t.Detector == nil {
		return t.base().RoundTrip(request)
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
	tellReport := t.reporter(exchange, request)
	takesSteps := err == nil && exchange.is(hasSteps)
	if !takesSteps {
		tellReport()
	}
	var response *http.Response
	if errors.Is(err, ErrRefused) {
		response, err = ownResponse(request, http.StatusRequestEntityTooLarge, "application/json", exchange.refusal()), nil
	} else if takesSteps {
		response, err = sendInSteps(t.base(), exchange, outgoing, tellReport)
	} else if err == nil {
		response, err = t.base().RoundTrip(outgoing)
	}
	if err != nil || !exchange.is(watched) {
		body.Close()
		return response, err
	}
	return body.attach(response)
}

// reporter returns a function that calls OnReport, once for each body that the exchange has prepared.
func (t *Transport) reporter(e exchange, request *http.Request) func() {
	told := map[string]bool{}
	return func() {
		if t.OnReport == nil {
			return
		}
		if report, found := e.report(); found && !told[report.Resent] {
			told[report.Resent] = true
			t.OnReport(request, report)
		}
	}
}

func closeBody(request *http.Request) {
	if request.Body != nil {
		request.Body.Close()
	}
}

type readCloser struct {
	io.Reader
	io.Closer
}

// prepare returns the request to send. With an error, it has closed the body.
func prepare(exchange exchange, request *http.Request) (*http.Request, error) {
	skip := func(outgoing *http.Request, readError error) (*http.Request, error) {
		if err := cmp.Or(readError, exchange.skip(readError != nil)); err != nil {
			closeBody(request)
			return nil, err
		}
		return outgoing, nil
	}
	limit, admitted := exchange.admits()
	if !admitted {
		return skip(request, nil)
	}
	var read bytes.Buffer
	if request.Body != nil {
		read.Grow(int(min(max(request.ContentLength, 0), 1<<20)) + bytes.MinRead)
		if _, err := read.ReadFrom(io.LimitReader(request.Body, limit+1)); err != nil {
			return skip(nil, err)
		}
	}
	// A shallow copy shares the trailers, which the body may fill in as it ends.
	outgoing := request.WithContext(request.Context())
	if int64(read.Len()) > limit {
		outgoing.Body = readCloser{io.MultiReader(&read, request.Body), request.Body}
		return skip(outgoing, nil)
	}
	closeBody(request)
	// Within the limit nothing is refused, and after any other error this is the body as it came.
	body, _ := exchange.request(read.Bytes())
	outgoing.GetBody = func() (io.ReadCloser, error) {
		if len(body) == 0 {
			return http.NoBody, nil
		}
		return io.NopCloser(bytes.NewReader(body)), nil
	}
	outgoing.Body, _ = outgoing.GetBody()
	// Trailers need a chunked body.
	if len(request.Trailer) == 0 {
		outgoing.ContentLength, outgoing.TransferEncoding = int64(len(body)), nil
	} else {
		outgoing.ContentLength = -1
	}
	if request.Header.Get("Content-Length") != "" {
		outgoing.Header = request.Header.Clone()
		outgoing.Header.Set("Content-Length", strconv.Itoa(len(body)))
	}
	return outgoing, nil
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
