package promptpress

import (
	"bufio"
	"bytes"
	"io"
	"net/http"
	"time"

	"promptpress/internal/core"
)

// How often a request looks whether others have finished changing the window.
const growthPoll = 10 * time.Millisecond

// sendInSteps makes the calls that the library asks for, until it has the client's response.
func sendInSteps(base http.RoundTripper, e exchange, request outgoing, tellReport func()) (*http.Response, error) {
	client := request.toSend(e)
	var latest *http.Response
	var err error
	for {
		step := e.Step()
		if e.HasFailed() {
			// A refusal may be due to an edit of ours. Any other response must not be paid for twice.
			step = core.Step{Kind: core.StepPass}
			if latest != nil && latest.StatusCode < http.StatusBadRequest {
				step.Kind = core.StepDeliver
			}
		}
		if step.Kind == core.StepDeliver {
			return latest, nil
		}
		// The server's answers decide which messages are repaired, so the report waits for them.
		if step.Kind != core.StepAsk && step.Kind != core.StepWait {
			if tellReport(); e.HasFailed() {
				step.Kind = core.StepPass
			}
		}
		if latest != nil {
			latest.Body.Close()
			latest = nil
		}
		switch step.Kind {
		case core.StepWait:
			select {
			case <-client.Context().Done():
				return nil, client.Context().Err()
			case <-time.After(growthPoll):
			}
		case core.StepAsk:
			// If the server is out of reach, the client's own request will say so.
			if response, err := ask(base, client, step); err == nil {
				answer(e, response)
				response.Body.Close()
			}
		case core.StepSend:
			if latest, err = base.RoundTrip(withBody(client, step.Body)); err != nil {
				return nil, err
			}
			answer(e, latest)
		case core.StepRefuse:
			return ownResponse(client, step.Status, step.ContentType, step.Body), nil
		case core.StepRespond:
			return ownResponse(client, http.StatusOK, "application/json", step.Body), nil
		default:
			return base.RoundTrip(request.toSend(e))
		}
	}
}

// ask sends a request of the library's, with the client's headers.
func ask(base http.RoundTripper, client *http.Request, step core.Step) (*http.Response, error) {
	request, err := http.NewRequestWithContext(client.Context(), step.Method, step.URL, bytes.NewReader(step.Body))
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
	hold := e.Hold(response.StatusCode, headers)
	if hold == core.HoldNothing || response.Body == nil {
		e.Answer(response.StatusCode, headers, nil)
		return
	}
	reader := bufio.NewReader(io.LimitReader(response.Body, maxHeld))
	// A body that has failed fails again when the client reads it.
	start, _ := reader.ReadBytes('\n')
	if hold == core.HoldWhole {
		rest, _ := io.ReadAll(reader)
		start = append(start, rest...)
	}
	e.Answer(response.StatusCode, headers, start)
	buffered, _ := reader.Peek(reader.Buffered())
	response.Body = readCloser{io.MultiReader(bytes.NewReader(start), bytes.NewReader(buffered), response.Body), response.Body}
}
