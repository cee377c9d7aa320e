package promptpress

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
)

const (
	chat  = "/v1/chat/completions"
	noisy = `{"stream":true,"tools":[{"function":{"name":"t","parameters":{"$comment":"c"}}}]}`
	clean = `{"stream":true,"tools":[{"function":{"name":"t","parameters":{}}}]}`
)

var long = `{"messages":[{"role":"user","content":"` + strings.Repeat("word ", 1000) + `"}]}`

func usage(tokens int) string {
	return fmt.Sprintf(`{"choices":[],"usage":{"prompt_tokens":%d}}`, tokens)
}

// A rig is a transport in front of a server on loopback.
type rig struct {
	*Transport
	url      string
	reports  chan Report
	verdicts chan Verdict
}

func start(t *testing.T, settings string, handler http.HandlerFunc) rig {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	r := rig{must(NewTransport(settings)), server.URL, make(chan Report, 99), make(chan Verdict, 99)}
	r.OnReport = func(_ *http.Request, report Report) { r.reports <- report }
	r.OnVerdict = func(_ *http.Request, verdict Verdict) { r.verdicts <- verdict }
	return r
}

func (r rig) post(ctx context.Context, body io.Reader, header ...string) (*http.Response, error) {
	request := must(http.NewRequestWithContext(ctx, "POST", r.url+chat, body))
	if len(header) > 0 {
		request.Header.Set(header[0], header[1])
	}
	return (&http.Client{Transport: r.Transport}).Do(request)
}

func text(response *http.Response, err error) string {
	defer must(response, err).Body.Close()
	return string(must(io.ReadAll(response.Body)))
}

func echo(w http.ResponseWriter, r *http.Request) {
	fmt.Fprintf(w, "%d %s%s", r.ContentLength, must(io.ReadAll(r.Body)), r.Trailer.Get("X-Done"))
}

func sized(body string) string {
	return fmt.Sprintf("%d %s", len(body), body)
}

func chunked(body string) io.Reader {
	return iotest.OneByteReader(strings.NewReader(body))
}

func TestBodyIsRewrittenWithItsLength(t *testing.T) {
	r := start(t, "", echo)
	equal(t, text(r.post(WithTag(t.Context(), "job"), strings.NewReader(noisy))), sized(clean))
	report := <-r.reports
	equal(t, report.Tag, "job")
	equal(t, report.Schemas, Tally{1, 1, 16, 2})
	equal(t, text(r.post(t.Context(), chunked(noisy))), sized(clean))

	request := must(http.NewRequest("POST", r.url+chat, strings.NewReader(noisy)))
	request.Trailer = http.Header{"X-Done": {"yes"}}
	equal(t, text(r.RoundTrip(request)), "-1 "+clean+"yes")
	equal(t, request.ContentLength, int64(len(noisy)))
}

func TestGetBodyGivesTheRewrittenBody(t *testing.T) {
	r, down := start(t, "", echo), errors.New("down")
	r.Base = roundTripper(func(request *http.Request) (*http.Response, error) {
		equal(t, string(must(io.ReadAll(must(request.GetBody())))), clean)
		return nil, down
	})
	_, err := r.post(t.Context(), strings.NewReader(noisy))
	equal(t, errors.Is(err, down), true)
	equal(t, (<-r.verdicts).Reason, "abandoned")
}

func TestWhatIsLeftAloneGoesOnWhole(t *testing.T) {
	r := start(t, "", echo)
	equal(t, text(r.post(t.Context(), strings.NewReader(noisy), "Authorization", "AWS4-HMAC-SHA256 x")), sized(noisy))
	equal(t, (<-r.reports).Skipped, "signed")
	equal(t, text(r.post(WithBypass(t.Context()), chunked(noisy))), "-1 "+noisy)
	equal(t, (<-r.reports).Skipped, "bypassed")
	equal(t, text(r.post(WithDryRun(t.Context()), strings.NewReader(noisy))), sized(noisy))
	equal(t, (<-r.reports).BytesAfter, len(clean))

	r = start(t, `{"limits": {"max_body_bytes": 20}}`, echo)
	equal(t, text(r.post(t.Context(), chunked(noisy))), "-1 "+noisy)
	equal(t, (<-r.reports).Skipped, "too_large")
	equal(t, (<-r.verdicts).Reason, "unread_request")
}

func TestNothingIsSentAfterARefusalOrAReadError(t *testing.T) {
	r := start(t, `{"limits": {"max_body_bytes": 20}, "refuse_oversize": true}`, func(http.ResponseWriter, *http.Request) {
		t.Error("a request arrived")
	})
	equal(t, must(r.post(t.Context(), chunked(noisy))).StatusCode, 413)
	equal(t, must(r.post(t.Context(), strings.NewReader(noisy))).StatusCode, 413)
	_, err := r.post(t.Context(), io.MultiReader(chunked("{"), iotest.ErrReader(io.ErrClosedPipe)))
	equal(t, errors.Is(err, io.ErrClosedPipe), true)
}

// streaming sends one event, and the rest when proceed is closed.
func streaming(proceed chan struct{}) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, "data: {}\n\n")
		w.(http.Flusher).Flush()
		select {
		case <-proceed:
			fmt.Fprintf(w, "data: %s\n\ndata: [DONE]\n\n", usage(100))
		case <-r.Context().Done():
		}
	}
}

func TestStreamsAreNotHeldAndCanFail(t *testing.T) {
	proceed := make(chan struct{})
	r := start(t, "", streaming(proceed))
	r.FailOnCut = true
	lines := bufio.NewReader(must(r.post(t.Context(), strings.NewReader(long))).Body)
	equal(t, must(lines.ReadString('\n')), "data: {}\n")
	close(proceed)
	rest, err := io.ReadAll(lines)
	var cut *CutError
	equal(t, errors.As(err, &cut) && !strings.Contains(string(rest), "DONE"), true)
	equal(t, cut.Verdict, <-r.verdicts)
}

func TestCloseDuringARead(t *testing.T) {
	r := start(t, "", streaming(nil))
	response := must(r.post(t.Context(), strings.NewReader(long)))
	done := make(chan error)
	go func() { _, err := io.ReadAll(response.Body); done <- err }()
	response.Body.Close()
	<-done
	equal(t, (<-r.verdicts).Reason, "abandoned")
	equal(t, len(r.verdicts), 0)
}

func TestUsageThatWeAskedForIsTakenOut(t *testing.T) {
	proceed := make(chan struct{})
	close(proceed)
	r := start(t, `{"ask_for_usage": true}`, streaming(proceed))
	response := must(r.post(t.Context(), strings.NewReader(noisy)))
	equal(t, string(must(io.ReadAll(iotest.OneByteReader(response.Body)))), "data: {}\n\ndata: [DONE]\n\n")
	equal(t, (<-r.verdicts).Processed, 100)
}

func TestPlainResponsesFailOnACutAndScopesStayApart(t *testing.T) {
	r := start(t, "", func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Header.Get("X-Answer")) })
	r.FailOnCut = true
	plain := strings.Replace(noisy, `"stream":true`, `"stream":false`, 1)
	var group sync.WaitGroup
	for tenant := range 8 {
		group.Add(1)
		go func() {
			defer group.Done()
			ctx, size := WithScope(t.Context(), fmt.Sprint(tenant)), 1000*(tenant+1)
			equal(t, text(r.post(ctx, strings.NewReader(plain), "X-Answer", usage(size))), usage(size))
			_, err := r.post(ctx, strings.NewReader(plain), "X-Answer", usage(100))
			var cut *CutError
			equal(t, errors.As(err, &cut) && cut.Verdict.Held == int64(size), true)
		}()
	}
	group.Wait()
}

func TestACacheMissIsExplained(t *testing.T) {
	detector := must(NewDetector(`{"watch_cache":true}`))
	judge := func(tools string, cached int) *Cache {
		request := `{"tools":` + tools + `,"messages":[{"role":"user","content":"Hi"}]}`
		response := fmt.Sprintf(`{"usage":{"prompt_tokens":5000,"cached_tokens":%d}}`, cached)
		return must(detector.Judge("", chat, []byte(request), 200, nil, []byte(response))).Cache
	}
	equal(t, judge(`[{"name":"a"},{"name":"b"}]`, 4000).Prefix, "new")
	equal(t, judge(`[{"name":"b"},{"name":"a"}]`, 0).Message, "the order of tools changed at tools[0]; 5,000 tokens were not read from the cache")
}

func TestBoundThinkingGetsTheClientsOwnBodyAndMarkersAreAdded(t *testing.T) {
	calls := 0
	r := start(t, `{"mark_cache":true}`, func(w http.ResponseWriter, r *http.Request) {
		calls++
		body := string(must(io.ReadAll(r.Body)))
		if strings.Contains(body, "sig-1") && !strings.Contains(body, "$comment") {
			http.Error(w, `{"error":{"message":"The block is bound to a different conversation."}}`, 400)
			return
		}
		fmt.Fprint(w, strings.Count(body, "cache_control"))
	})
	post := func(signature string) string {
		body := `{"model":"claude-x","tools":[{"name":"t","input_schema":{"$comment":"c"}}],"messages":[{"role":"user","content":"Hi"},` +
			`{"role":"assistant","content":[{"type":"thinking","signature":"` + signature + `"}]},{"role":"user","content":"Go on"}]}`
		return text((&http.Client{Transport: r.Transport}).Post(r.url+"/v1/messages", "application/json", strings.NewReader(body)))
	}
	equal(t, post("sig-1"), "0")
	<-r.reports
	equal(t, (<-r.reports).Resent, "bound_thinking")
	equal(t, post("sig-1"), "0")
	equal(t, calls, 3)
	equal(t, post("sig-2") != "0", true)
}
