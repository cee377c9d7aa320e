package promptpress

import (
	"bytes"
	"io"
	"net/http"
	"runtime"
	"sync"

	"promptpress/internal/core"
)

// A plain response that is longer than this is not held for FailOnCut.
const maxHeld = 64 << 20

// A watchedBody feeds a response to its exchange as it is read, and owns the exchange.
type watchedBody struct {
	transport *Transport
	request   *http.Request
	inner     io.ReadCloser

	// Close may be called while Read waits, so the lock covers the exchange but never the waiting.
	lock     sync.Mutex
	exchange exchange
	cleanup  runtime.Cleanup
	closed   bool
	told     bool
	fails    bool // on a cut

	pending []byte // to be read before err
	err     error
}

func watch(e exchange, transport *Transport, request *http.Request) *watchedBody {
	body := &watchedBody{transport: transport, request: request, exchange: e, inner: http.NoBody}
	body.cleanup = runtime.AddCleanup(body, exchange.Free, e)
	return body
}

func (b *watchedBody) attach(response *http.Response) (*http.Response, error) {
	if response.Body != nil {
		b.inner = response.Body
	}
	response.Body = b
	var hold bool
	b.step(func(e exchange) {
		b.fails = b.transport.FailOnCut && !e.is(core.ChangesNothing)
		e.Respond(response.StatusCode, headerLines(response.Header))
		hold = b.fails && e.is(core.Watched) && !e.is(core.Stream|core.Judged)
		if e.is(core.ChangesResponse) {
			response.ContentLength = -1
			response.Header.Del("Content-Length")
		}
	})
	if hold {
		held, err := io.ReadAll(io.LimitReader(b, maxHeld))
		if err != nil {
			b.Close()
			return nil, err
		}
		response.Body = readCloser{io.MultiReader(bytes.NewReader(held), b), b}
	}
	return response, nil
}

// step runs action on the exchange, and tells the verdict if that brought it. It returns a cut as an error if
// the transport fails on cuts.
func (b *watchedBody) step(action func(exchange)) error {
	var verdict Verdict
	var isNew bool
	b.lock.Lock()
	if !b.closed {
		action(b.exchange)
		if !b.told && (b.exchange.is(core.Judged) || b.exchange.HasFailed()) {
			verdict, isNew = b.exchange.verdict()
			b.told = true
		}
	}
	b.lock.Unlock()
	if isNew && b.transport.OnVerdict != nil {
		b.transport.OnVerdict(b.request, verdict)
	}
	if verdict.Outcome == Cut && b.fails {
		return &CutError{verdict}
	}
	return nil
}

func (b *watchedBody) Read(into []byte) (int, error) {
	for len(b.pending) == 0 && b.err == nil && len(into) > 0 {
		count, err := b.inner.Read(into)
		b.err = err
		cut := b.step(func(e exchange) {
			if b.pending = e.Feed(into[:count]); b.pending != nil {
				count = 0
			}
			if err == io.EOF {
				b.pending = append(b.pending, e.End(core.EndComplete)...)
			} else if err != nil {
				e.End(core.EndBroken)
			}
		})
		if cut != nil {
			b.pending, b.err = nil, cut
		} else if count > 0 {
			return count, nil
		}
	}
	if len(b.pending) == 0 {
		return 0, b.err
	}
	count := copy(into, b.pending)
	b.pending = b.pending[count:]
	return count, nil
}

func (b *watchedBody) Close() error {
	b.step(func(e exchange) { e.End(core.EndAbandoned) })
	b.lock.Lock()
	if !b.closed {
		b.closed = true
		b.cleanup.Stop()
		b.exchange.Free()
	}
	b.lock.Unlock()
	return b.inner.Close()
}
