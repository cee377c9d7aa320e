package promptpress

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
)

// ollama has a window of 512 by default, and counts a token for each word.
func ollama(windows chan<- int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			Prompt   string
			Truncate *bool
			Options  struct {
				NumCtx int `json:"num_ctx"`
			}
		}
		json.NewDecoder(r.Body).Decode(&request)
		tokens, window := len(strings.Fields(request.Prompt)), cmp.Or(request.Options.NumCtx, 512)
		switch {
		case r.URL.Path == "/api/show":
			fmt.Fprint(w, `{"model_info":{}}`)
		case r.URL.Path == "/api/ps":
			fmt.Fprint(w, `{"models":[{"model":"m:latest","context_length":512}]}`)
		case tokens == 0:
		case tokens > window && request.Truncate != nil:
			http.Error(w, `{"error":"the input length exceeds the context length"}`, 400)
		default:
			windows <- window
			w.Header().Set("Content-Type", "application/x-ndjson")
			fmt.Fprintf(w, "{\"response\":\"Hi\"}\n{\"done\":true,\"prompt_eval_count\":%d}\n", min(tokens, window))
		}
	}
}

func TestTheWindowGrowsUpToItsLimit(t *testing.T) {
	windows := make(chan int, 9)
	r := start(t, `{"grow_window":2048}`, ollama(windows))
	post := func(words int) (*http.Response, error) {
		body := fmt.Sprintf(`{"model":"m","prompt":"%s"}`, strings.Repeat("word ", words))
		return (&http.Client{Transport: r.Transport}).Post(r.url+"/api/generate", "application/json", strings.NewReader(body))
	}
	for _, turn := range [][2]int{{100, 512}, {700, 1024}, {1500, 2048}, {100, 2048}} {
		equal(t, text(post(turn[0])), fmt.Sprintf("{\"response\":\"Hi\"}\n{\"done\":true,\"prompt_eval_count\":%d}\n", turn[0]))
		equal(t, <-windows, turn[1])
		verdict := <-r.verdicts
		equal(t, verdict.Outcome, Clear)
		if turn[1] > 512 {
			equal(t, verdict.Window, int64(turn[1]))
		}
	}
	response := must(post(2100))
	equal(t, response.StatusCode, 400)
	equal(t, strings.Contains(text(response, nil), "longer than the context length (2048 tokens)"), true)
	equal(t, (<-r.verdicts).Outcome, Overflow)
}
