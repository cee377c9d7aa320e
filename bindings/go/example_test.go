package promptpress_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"

	"promptpress"
)

func ExampleCompact() {
	fmt.Println(promptpress.Compact("{\n  \"id\": 7\n}"))
	// Output: {"id":7}
}

func ExampleMinifySchema() {
	schema, _ := promptpress.MinifySchema([]byte(`{"$comment": "v2", "type": ["string"]}`))
	fmt.Println(string(schema))
	// Output: {"type":"string"}
}

func ExampleRewriter_Compact() {
	rewriter, _ := promptpress.NewRewriter(`{"profile": "safe"}`)
	defer rewriter.Close()
	// An agent may quote this file in an edit, so it stays as it is.
	text, _ := rewriter.Compact(`{ "id": 7 }`, promptpress.Call{Tool: "bash", Arguments: "cat a.json"})
	fmt.Println(text)
	// Output: { "id": 7 }
}

func ExampleTransport() {
	ollama := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"done":true,"prompt_eval_count":2048}`)
	}))
	defer ollama.Close()

	transport, _ := promptpress.NewTransport("")
	transport.OnVerdict = func(_ *http.Request, verdict promptpress.Verdict) {
		fmt.Println(verdict.Outcome, verdict.Processed, verdict.Held)
	}
	client := &http.Client{Transport: transport}

	body := `{"model":"m","prompt":"` + strings.Repeat("word ", 5000) + `"}`
	response, _ := client.Post(ollama.URL+"/api/generate", "application/json", strings.NewReader(body))
	io.Copy(io.Discard, response.Body)
	response.Body.Close()
	// Output: cut 2048 4500
}
