// Package sdks tests the Go module with real SDKs. It is a module of its own, so that ours imports none of them.
package sdks

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"promptpress"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A rig is one client before a stand-in, and all that was seen.
type rig struct {
	client
	*standIn
	ctx      context.Context
	verdicts []promptpress.Verdict
}

func withEachClient(t *testing.T, settings promptpress.Settings, test func(*testing.T, *rig)) {
	t.Setenv("AWS_BEARER_TOKEN_BEDROCK", "")
	for name, newClient := range clients {
		t.Run(name, func(t *testing.T) {
			// It ends a stream that is held.
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			r := &rig{standIn: &standIn{hasText: make(chan struct{})}, ctx: ctx}
			server := httptest.NewServer(r.standIn)
			defer server.Close()
			transport := must(settings.NewTransport())
			transport.OnVerdict = func(_ *http.Request, verdict promptpress.Verdict) { r.verdicts = append(r.verdicts, verdict) }
			r.client = newClient(server.URL, transport)
			test(t, r)
		})
	}
}

func (r *rig) expect(t *testing.T, outcome promptpress.Outcome, requests int) {
	t.Helper()
	if len(r.bodies) != requests || len(r.verdicts) != requests {
		t.Fatalf("got %q and %+v, want %d of each", r.bodies, r.verdicts, requests)
	}
	for index, body := range r.bodies {
		if !strings.Contains(body, `"city":{"type":"string"}`) {
			t.Errorf("the schema was not minified: %s", body)
		}
		if verdict := r.verdicts[index]; verdict.Outcome != outcome || outcome != promptpress.Unknown && verdict.Processed != promptTokens {
			t.Errorf("got %+v, want %s", verdict, outcome)
		}
	}
}

func TestAPlainCall(t *testing.T) {
	withEachClient(t, promptpress.Settings{}, func(t *testing.T, r *rig) {
		if answer, err := r.ask(r.ctx, "Hi"); answer != "Hello" {
			t.Error(answer, err)
		}
		r.expect(t, promptpress.Clear, 1)
	})
}

func TestAStreamIsNotHeld(t *testing.T) {
	for _, failsOnCut := range []bool{false, true} {
		withEachClient(t, promptpress.Settings{FailOnCut: failsOnCut}, func(t *testing.T, r *rig) {
			var answer string
			err := r.client.stream(r.ctx, "Hi", func(text string) {
				if answer += text; text == "Hel" {
					close(r.hasText)
				}
			})
			if answer != "Hello" || err != nil {
				t.Error(answer, err)
			}
			r.expect(t, promptpress.Clear, 1)
		})
	}
}

func TestAToolLoop(t *testing.T) {
	withEachClient(t, promptpress.Settings{WatchCache: true}, func(t *testing.T, r *rig) {
		if answer, err := r.ask(r.ctx, "How is the weather?"); answer != "Hello" {
			t.Error(answer, err)
		}
		r.expect(t, promptpress.Clear, 2)
		if !strings.Contains(r.bodies[1], `"{\"sky\":\"clear\"}"`) || r.verdicts[1].Cache.Prefix != "kept" {
			t.Errorf("got %s and %+v", r.bodies[1], r.verdicts[1].Cache)
		}
	})
}

func TestTheServersRefusalIsTheSDKsError(t *testing.T) {
	withEachClient(t, promptpress.Settings{}, func(t *testing.T, r *rig) {
		if _, err := r.ask(r.ctx, "Do what is forbidden"); r.status(err) != 400 || !strings.Contains(err.Error(), "not allowed here") {
			t.Error(err)
		}
		r.expect(t, promptpress.Unknown, 1)
	})
}

func TestOurRefusalIsTheSDKsErrorAndIsNotRetried(t *testing.T) {
	withEachClient(t, promptpress.Settings{FailOnCut: true}, func(t *testing.T, r *rig) {
		_, err := r.ask(r.ctx, strings.Repeat("word ", 20*promptTokens))
		if r.status(err) != 400 || !strings.Contains(err.Error(), "promptpress") {
			t.Error(err)
		}
		r.expect(t, promptpress.Cut, 1)
	})
}
