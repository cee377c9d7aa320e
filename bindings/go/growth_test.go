package promptpress

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// ollama has a window of 512 by default, counts a token for each word, and renders no prompt. Only the
// library's own calls state "stream".
func ollama(windows chan<- int) http.HandlerFunc {
	var loaded atomic.Int64
	return func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			Prompt   string
			Stream   *bool
			Truncate *bool
			Options  struct {
				NumCtx int `json:"num_ctx"`
			}
		}
		json.NewDecoder(r.Body).Decode(&request)
		tokens, window := len(strings.Fields(request.Prompt)), cmp.Or(request.Options.NumCtx, 512)
		switch {
		case r.URL.Path == "/api/show":
			fmt.Fprint(w, `{"model_info":{"general.architecture":"a","a.context_length":8192}}`)
		case r.URL.Path == "/api/embed":
			fmt.Fprint(w, `{"embeddings":[[0.5,1]],"prompt_eval_count":1}`)
		case r.URL.Path == "/api/tags" || r.URL.Path == "/api/ps":
			fmt.Fprintf(w, `{"models":[{"name":"m:latest","digest":"0123456789ab","context_length":%d}]}`, loaded.Load())
		case r.URL.Path == "/api/chat":
			http.NotFound(w, r)
		case tokens == 0:
			loaded.Store(int64(window))
		case tokens > window && request.Truncate != nil:
			http.Error(w, `{"error":"the input length exceeds the context length"}`, 400)
		case request.Stream != nil:
			fmt.Fprintf(w, `{"prompt_eval_count":%d}`, tokens)
		default:
			loaded.Store(int64(window))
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
		body := fmt.Sprintf(`{"model":"m","options":{"num_predict":1},"prompt":"%s"}`, strings.Repeat("word ", words))
		return (&http.Client{Transport: r.Transport}).Post(r.url+"/api/generate", "application/json", strings.NewReader(body))
	}
	for _, turn := range [][2]int{{50, 512}, {500, 512}, {1500, 2048}, {50, 2048}} {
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

func TestRequestsAtOnceTakeTurnsAtTheWindow(t *testing.T) {
	const clients = 16
	windows := make(chan int, clients)
	r := start(t, `{"grow_window":2048}`, ollama(windows))
	var group sync.WaitGroup
	for client := range clients {
		group.Add(1)
		go func() {
			defer group.Done()
			words := []int{50, 1500}[client%2]
			body := fmt.Sprintf(`{"model":"m","options":{"num_predict":1},"prompt":"%d %s"}`, client, strings.Repeat("word ", words))
			reply := text((&http.Client{Transport: r.Transport}).Post(r.url+"/api/generate", "", strings.NewReader(body)))
			equal(t, strings.Contains(reply, fmt.Sprintf(`"prompt_eval_count":%d}`, words+1)), true)
		}()
	}
	group.Wait()
	var order []int
	for range clients {
		order = append(order, <-windows)
	}
	// A window that shrank again would have cost two loads.
	equal(t, slices.IsSorted(order), true)
}

func TestEmbeddingsOnV1ComeFromOllamasOwnRoute(t *testing.T) {
	r := start(t, `{"grow_window":2048}`, ollama(nil))
	body := strings.NewReader(`{"model":"m","input":"word"}`)
	reply := text((&http.Client{Transport: r.Transport}).Post(r.url+"/v1/embeddings", "application/json", body))
	equal(t, strings.Contains(reply, `{"object":"embedding","embedding":[0.5,1],"index":0}`), true)
	equal(t, (<-r.verdicts).Outcome, Clear)
}

// The Ollama is the one that .ci/run starts: the model smol, with a window of 512 tokens.
func TestTheWindowGrowsOnV1OfARealOllama(t *testing.T) {
	url := os.Getenv("PROMPTPRESS_OLLAMA_URL")
	if url == "" {
		t.Skip("PROMPTPRESS_OLLAMA_URL is not set")
	}
	transport := must(Settings{GrowWindow: 2048}.NewTransport())
	var verdict Verdict
	transport.OnVerdict = func(_ *http.Request, told Verdict) { verdict = told }
	post := func(path, field string, words int, stream bool) (int, string) {
		messages := fmt.Sprintf(`[{"role":"user","content":"%s"}]`, strings.Repeat("word ", words))
		body := fmt.Sprintf(`{"model":"smol","max_tokens":1,"stream":%t,"%s":%s}`, stream, field, messages)
		response := must((&http.Client{Transport: transport}).Post(url+path, "application/json", strings.NewReader(body)))
		return response.StatusCode, text(response, nil)
	}
	for _, stream := range []bool{false, true} {
		status, reply := post(chat, "messages", 1500, stream)
		equal(t, status, 200)
		equal(t, strings.Contains(reply, `"model":"smol"`) && !strings.Contains(reply, "promptpress"), true)
		equal(t, verdict.Outcome == Clear && verdict.Processed > 1500 && verdict.Window == 2048, true)
	}
	status, _ := post(chat, "messages", 2100, true)
	equal(t, status, 400)
	status, reply := post("/v1/responses", "input", 2100, true)
	equal(t, status == 200 && strings.Contains(reply, "response.failed"), true)
}
