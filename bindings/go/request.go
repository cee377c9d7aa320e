package promptpress

import (
	"bytes"
	"io"
	"net/http"
	"strconv"
)

// An outgoing is a client's request, once the core has seen as much of it as it wants.
type outgoing struct {
	// If the body was read whole, it is in original and no longer here.
	client              *http.Request
	isWhole             bool
	original, rewritten []byte
	// The body of the response, if the request must not be sent.
	refusal []byte
}

type readCloser struct {
	io.Reader
	io.Closer
}

func closeBody(request *http.Request) {
	if request.Body != nil {
		request.Body.Close()
	}
}

// prepare gives the request's body to the core. With an error or a refusal, it has closed the body.
func prepare(e exchange, request *http.Request) (outgoing, error) {
	skip := func(unread *http.Request) (outgoing, error) {
		if refusal := e.Skip(false); refusal != nil && !e.HasFailed() {
			closeBody(request)
			return outgoing{refusal: refusal}, nil
		}
		return outgoing{client: unread}, nil
	}
	limit, admitted := e.Admits()
	if !admitted || e.HasFailed() {
		return skip(request)
	}
	var read bytes.Buffer
	if request.Body != nil {
		read.Grow(int(min(max(request.ContentLength, 0), 1<<20)) + bytes.MinRead)
		if _, err := read.ReadFrom(io.LimitReader(request.Body, limit+1)); err != nil {
			e.Skip(true)
			closeBody(request)
			return outgoing{}, err
		}
	}
	if int64(read.Len()) > limit {
		rejoined := request.WithContext(request.Context())
		rejoined.Body = readCloser{io.MultiReader(&read, request.Body), request.Body}
		return skip(rejoined)
	}
	closeBody(request)
	// Within the limit nothing is refused.
	rewritten, _ := e.Request(read.Bytes())
	return outgoing{client: request, isWhole: true, original: read.Bytes(), rewritten: rewritten}, nil
}

// toSend returns the request with its rewritten body, or after a fault with its own.
func (o outgoing) toSend(e exchange) *http.Request {
	if !o.isWhole {
		return o.client
	}
	body := bytesOr(o.rewritten, o.original)
	if e.HasFailed() {
		body = o.original
	}
	// A shallow copy shares the trailers, which the body may fill in as it ends.
	request := o.client.WithContext(o.client.Context())
	request.GetBody = func() (io.ReadCloser, error) {
		if len(body) == 0 {
			return http.NoBody, nil
		}
		return io.NopCloser(bytes.NewReader(body)), nil
	}
	request.Body, _ = request.GetBody()
	// Trailers need a chunked body.
	if len(request.Trailer) == 0 {
		request.ContentLength, request.TransferEncoding = int64(len(body)), nil
	} else {
		request.ContentLength = -1
	}
	if request.Header.Get("Content-Length") != "" {
		request.Header = request.Header.Clone()
		request.Header.Set("Content-Length", strconv.Itoa(len(body)))
	}
	return request
}
