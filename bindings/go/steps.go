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

// sendInSteps makes the calls that the library asks for, until it has the client's response.
func sendInSteps(base http.RoundTripper, e exchange, request *http.Request, tellReport func()) (*http.Response, error) {
	var latest *http.Response
	var err error
	for {
		step, url, newBody := e.nextStep()
		if step == C.PROMPTPRESS_STEP_DELIVER {
			return latest, nil
		}
		// The server's answers decide which messages are repaired, so the report waits for them.
		if step != C.PROMPTPRESS_STEP_ASK && step != C.PROMPTPRESS_STEP_WAIT {
			tellReport()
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
			if response, err := ask(base, request, e.method(), url, newBody); err == nil {
				answer(e, response)
				response.Body.Close()
			}
		case C.PROMPTPRESS_STEP_SEND:
			if latest, err = base.RoundTrip(withBody(request, newBody)); err != nil {
				return nil, err
			}
			answer(e, latest)
		case C.PROMPTPRESS_STEP_REFUSE:
			status, contentType := e.refusalHead()
			return ownResponse(request, status, contentType, newBody), nil
		case C.PROMPTPRESS_STEP_RESPOND:
			return ownResponse(request, http.StatusOK, "application/json", newBody), nil
		default:
			return base.RoundTrip(request)
		}
	}
}

// ask sends a request of the library's, with the client's headers.
func ask(base http.RoundTripper, client *http.Request, method, url string, body []byte) (*http.Response, error) {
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

// answer gives the library as much of a response as it wants, and leaves the body to be read from the start.
func answer(e exchange, response *http.Response) {
	headers := headerLines(response.Header)
	hold := e.hold(response.StatusCode, headers)
	if hold == C.PROMPTPRESS_HOLD_NOTHING || response.Body == nil {
		e.answer(response.StatusCode, headers, nil)
		return
	}
	reader := bufio.NewReader(io.LimitReader(response.Body, maxHeld))
	// A body that has failed fails again when the client reads it.
	start, _ := reader.ReadBytes('\n')
	if hold == C.PROMPTPRESS_HOLD_WHOLE {
		rest, _ := io.ReadAll(reader)
		start = append(start, rest...)
	}
	e.answer(response.StatusCode, headers, start)
	buffered, _ := reader.Peek(reader.Buffered())
	response.Body = readCloser{io.MultiReader(bytes.NewReader(start), bytes.NewReader(buffered), response.Body), response.Body}
}
