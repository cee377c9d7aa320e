package promptpress

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
)

// llamaServer has a template that shows nothing, and a window too small for the word "long".
func llamaServer(sent chan<- string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body := string(must(io.ReadAll(r.Body)))
		switch {
		case r.URL.Path == "/props":
			fmt.Fprint(w, `{"chat_template":"t","build_info":"b","default_generation_settings":{"n_ctx":512}}`)
		case r.URL.Path == "/apply-template":
			fmt.Fprint(w, `{"prompt":""}`)
		case r.URL.Path != chat:
			http.NotFound(w, r)
		case strings.Contains(body, "long"):
			http.Error(w, `{"error":{"type":"exceed_context_size_error","n_prompt_tokens":900,"n_ctx":512}}`, 400)
		default:
			sent <- body
			fmt.Fprint(w, `{"usage":{"prompt_tokens":20}}`)
		}
	}
}

func TestMessagesAreRepairedForLlamaServerAndTheReportSaysSo(t *testing.T) {
	sent := make(chan string, 1)
	r := start(t, Settings{FoldMessages: FoldAuto}.JSON(), llamaServer(sent))
	post := func(question string) (*http.Response, error) {
		body := `{"model":"m","messages":[{"role":"user","content":"` + question + `"},{"role":"system","content":"Be brief"}]}`
		return r.post(t.Context(), strings.NewReader(body))
	}
	text(post("Hi"))
	equal(t, <-sent, `{"model":"m","messages":[{"role":"user","content":"Hi\n\n<system-reminder>\nBe brief\n</system-reminder>"}]}`)
	equal(t, (<-r.reports).Repaired, Repairs{Folded: 1})
	equal(t, len(r.reports), 0)
	verdict := <-r.verdicts
	equal(t, verdict.Outcome, Clear)
	equal(t, verdict.Window, 512)

	equal(t, strings.Contains(text(post("long")), `"context_length_exceeded"`), true)
	equal(t, (<-r.verdicts).Outcome, Overflow)
}
