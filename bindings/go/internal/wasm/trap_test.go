//go:build !cgo || promptpress_wasm

package wasm_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"promptpress"
	"promptpress/internal/wasm"
)

const (
	noisy = `{"model":"m","stream":true,"tools":[{"function":{"name":"t","parameters":{"$comment":"c"}}}],` +
		`"messages":[{"role":"user","content":"Hi"},{"role":"system","content":"Be brief"}]}`
	usageLine = `data: {"usage":{"prompt_tokens":90}}` + "\n"
	stream    = `data: {"choices":[{"delta":{"content":"Hi"}}]}` + "\n\n" + usageLine + "\ndata: [DONE]\n\n"
)

// A trip is one request through a transport to a llama-server, and all that each side saw.
type trip struct {
	sent     []string
	reports  []promptpress.Report
	verdicts []promptpress.Verdict
}

func (seen *trip) RoundTrip(request *http.Request) (*http.Response, error) {
	status, header, reply := 200, http.Header{}, stream
	switch request.URL.Path {
	case "/props":
		reply = `{"chat_template":"t","build_info":"b"}`
	case "/apply-template":
		reply = `{"prompt":""}`
	case "/v1/chat/completions":
		body, _ := io.ReadAll(request.Body)
		seen.sent = append(seen.sent, string(body))
		header.Set("X-Usage-Asked", fmt.Sprint(bytes.Contains(body, []byte("include_usage"))))
	default:
		status = 404
	}
	// Each event comes in pieces, so the core holds a part of one at most times.
	body := io.NopCloser(smallReads{strings.NewReader(reply)})
	return &http.Response{StatusCode: status, Header: header, Body: body}, nil
}

type smallReads struct{ io.Reader }

func (r smallReads) Read(into []byte) (int, error) { return r.Reader.Read(into[:min(len(into), 13)]) }

func send(t *testing.T, transport *promptpress.Transport) (*trip, *http.Response) {
	t.Helper()
	seen := &trip{}
	transport.Base = seen
	transport.OnReport = func(_ *http.Request, report promptpress.Report) { seen.reports = append(seen.reports, report) }
	transport.OnVerdict = func(_ *http.Request, verdict promptpress.Verdict) { seen.verdicts = append(seen.verdicts, verdict) }
	response, err := (&http.Client{Transport: transport}).Post("http://localhost/v1/chat/completions", "", strings.NewReader(noisy))
	if err != nil {
		t.Fatal(err)
	}
	return seen, response
}

func readWhole(t *testing.T, response *http.Response) {
	t.Helper()
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	// The usage event that we have asked for is taken out, unless a trap comes first. Its blank line may stay.
	wasAskedFor := response.Header.Get("X-Usage-Asked") == "true"
	withoutUsage := []string{strings.Replace(stream, usageLine+"\n", "", 1), strings.Replace(stream, usageLine, "", 1)}
	if err != nil || string(reply) != stream && !(wasAskedFor && slices.Contains(withoutUsage, string(reply))) {
		t.Fatalf("the client got %q, %v", reply, err)
	}
}

func newTransport(t *testing.T, settings string) *promptpress.Transport {
	transport, err := promptpress.NewTransport(settings)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { transport.Detector.Close() })
	return transport
}

func trapAtCall(number int64) {
	wasm.TrapAt.Store(wasm.Calls.Load() + number)
}

func hasTrapped() bool {
	return wasm.TrapAt.Swap(0) <= wasm.Calls.Load()
}

func TestATrapInAnyCallLeavesRequestAndResponseWhole(t *testing.T) {
	for _, settings := range []string{``, `{"fail_on_cut":true}`, `{"fold_messages":"auto","ask_for_usage":true,"fail_on_cut":true}`} {
		usual, response := send(t, newTransport(t, settings))
		readWhole(t, response)
		outcomes := map[string]int{}
		for number := int64(1); ; number++ {
			transport := newTransport(t, settings)
			trapAtCall(number)
			seen, response := send(t, transport)
			readWhole(t, response)
			if !hasTrapped() {
				break
			}
			if len(seen.sent) != 1 || len(seen.verdicts) != 1 {
				t.Fatalf("call %d: %+v", number, seen)
			}
			isExplained := slices.ContainsFunc(seen.reports, func(r promptpress.Report) bool { return r.Skipped == "internal_fault" })
			switch {
			case seen.sent[0] == noisy && isExplained && seen.verdicts[0].Reason == "internal_fault":
				outcomes["before it was sent"]++
			case seen.sent[0] == usual.sent[0] && !isExplained && seen.verdicts[0].Reason == "internal_fault":
				outcomes["before it was judged"]++
			case seen.sent[0] == usual.sent[0] && !isExplained && seen.verdicts[0] == usual.verdicts[0]:
				outcomes["after that"]++
			default:
				t.Fatalf("%s, call %d: %+v", settings, number, seen)
			}

			next, response := send(t, transport)
			readWhole(t, response)
			if next.sent[0] != usual.sent[0] || next.verdicts[0].Processed != 90 {
				t.Fatalf("after call %d: %+v", number, next)
			}
			transport.Detector.Close()
		}
		if len(outcomes) != 3 {
			t.Errorf("%s: only %v", settings, outcomes)
		}
	}
}

func TestAnotherRequestsTrapLeavesAStreamWhole(t *testing.T) {
	// These settings give all its requests one instance.
	transport := newTransport(t, `{"fold_messages":"auto","fail_on_cut":true}`)
	seen, response := send(t, transport)
	first := make([]byte, 1)
	io.ReadFull(response.Body, first)
	_, other := send(t, &promptpress.Transport{Rewriter: transport.Rewriter, Detector: transport.Detector})
	trapAtCall(1)
	readWhole(t, other)
	rest, err := io.ReadAll(response.Body)
	response.Body.Close()
	if got := string(first) + string(rest); got != stream || err != nil || seen.verdicts[0].Reason != "internal_fault" {
		t.Errorf("got %q, %v, %+v", got, err, seen.verdicts)
	}
}

func TestATrapLeavesEachInputAsItIs(t *testing.T) {
	transport := newTransport(t, "")
	rewriter := transport.Rewriter
	rewriter.Compact("", promptpress.Call{})

	trapAtCall(1)
	compaction, err := rewriter.CompactWithReason("[ 1 ]", promptpress.Call{})
	if compaction != (promptpress.Compaction{Text: "[ 1 ]", PassedOver: "internal_fault"}) || err != nil {
		t.Error(compaction, err)
	}
	trapAtCall(1)
	if schema, err := rewriter.MinifySchema([]byte("{ }")); string(schema) != "{ }" || err == nil {
		t.Error(string(schema), err)
	}
	trapAtCall(1)
	body, report, err := rewriter.Rewrite("/v1/chat/completions", []byte(noisy))
	if !bytes.Equal(body, []byte(noisy)) || report.Skipped != "internal_fault" || err != nil {
		t.Error(string(body), report, err)
	}
}

func TestAConversationIsRememberedAcrossATrap(t *testing.T) {
	detector := newTransport(t, "").Detector
	judge := func(tokens int) promptpress.Verdict {
		response := fmt.Appendf(nil, `{"choices":[],"usage":{"prompt_tokens":%d}}`, tokens)
		verdict, _ := detector.Judge("", "/v1/chat/completions", []byte(`{"messages":[{"role":"user","content":"Hi"}]}`), 200, nil, response)
		return verdict
	}
	judge(900)
	trapAtCall(1)
	if verdict := judge(100); verdict.Reason != "internal_fault" {
		t.Error(verdict)
	}
	if verdict := judge(100); verdict.Outcome != promptpress.Cut || verdict.Held != 900 {
		t.Error(verdict)
	}
}
