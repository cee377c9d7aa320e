package promptpress

// #include <promptpress.h>
import "C"

import (
	"bufio"
	"bytes"
	"io"
	"net/http"
	"time"
)

// How often a request looks whether others have finished changing the window.
const growthPoll = 10 * time.Millisecond

// sendGrowing sends a request to Ollama's own API, as often as it takes to find a window that holds it.
func sendGrowing(base http.RoundTripper, e exchange, request *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return nil, err
	}
	var latest *http.Response
	for {
		step, url, newBody := e.grow(body)
		if step == C.PROMPTPRESS_STEP_DELIVER {
			return latest, nil
		}
		if latest != nil {
			latest.Body.Close()
			latest = nil
		}
		switch step {
		case C.PROMPTPRESS_STEP_WAIT:
			select {
			case <-request.Context().Done():
				return nil, request.Context().Err()
			case <-time.After(growthPoll):
			}
		case C.PROMPTPRESS_STEP_ASK:
			// If the server is out of reach, the client's own request will say so.
			if response, err := ask(base, request, url, newBody); err == nil {
				answer(e, response, false)
				response.Body.Close()
			}
		case C.PROMPTPRESS_STEP_SEND:
			if latest, err = base.RoundTrip(withBody(request, newBody)); err != nil {
				return nil, err
			}
			answer(e, latest, latest.StatusCode == http.StatusOK)
		case C.PROMPTPRESS_STEP_REFUSE:
			return ownResponse(request, http.StatusBadRequest, newBody), nil
		default:
			return base.RoundTrip(withBody(request, body))
		}
	}
}

// ask sends a request of the library's, with the client's headers.
func ask(base http.RoundTripper, client *http.Request, url string, body []byte) (*http.Response, error) {
	method := http.MethodPost
	if body == nil {
		method = http.MethodGet
	}
	request, err := http.NewRequestWithContext(client.Context(), method, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Host, request.Header = client.Host, withBody(client, nil).Header
	return base.RoundTrip(request)
}

// withBody leaves Content-Length and Accept-Encoding to the base, which then decodes the response.
func withBody(request *http.Request, body []byte) *http.Request {
	changed := request.Clone(request.Context())
	changed.Header.Del("Content-Length")
	changed.Header.Del("Accept-Encoding")
	changed.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	changed.Body, _ = changed.GetBody()
	changed.ContentLength = int64(len(body))
	return changed
}

// answer gives a response to the library, and leaves its body to be read from the start.
func answer(e exchange, response *http.Response, firstLineOnly bool) {
	reader := bufio.NewReader(io.LimitReader(response.Body, maxHeld))
	// A body that has failed fails again when the client reads it.
	start, _ := reader.ReadBytes('\n')
	if !firstLineOnly {
		rest, _ := io.ReadAll(reader)
		start = append(start, rest...)
	}
	e.answer(response.StatusCode, headerLines(response.Header), start)
	buffered, _ := reader.Peek(reader.Buffered())
	response.Body = readCloser{io.MultiReader(bytes.NewReader(start), bytes.NewReader(buffered), response.Body), response.Body}
}
