package sdks

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/protocol/eventstream"
	signer "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
)

const promptTokens = 100

var awsKey = aws.Credentials{AccessKeyID: "id", SecretAccessKey: "secret"}

// A standIn speaks Anthropic's Messages, also as Bedrock, and OpenAI's Chat Completions. It calls the tool once if
// it is asked for the weather, refuses what is forbidden, and otherwise says "Hello".
type standIn struct {
	bodies []string
	// A stream stops after its first text, until the client has had that.
	hasText chan struct{}
}

func (s *standIn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	raw, _ := io.ReadAll(r.Body)
	body := string(raw)
	s.bodies = append(s.bodies, body)
	isBedrock, isChat := strings.HasPrefix(r.URL.Path, "/model/"), strings.HasSuffix(r.URL.Path, "/chat/completions")
	callsTool := strings.Contains(body, "the weather") && !strings.Contains(body, "call-1")
	w.Header().Set("Content-Type", "application/json")
	switch {
	case isBedrock && !isSigned(r, raw):
		w.WriteHeader(http.StatusForbidden)
	case strings.Contains(body, "forbidden"):
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, `{"type":"error","error":{"type":"invalid_request_error","message":"not allowed here"}}`)
	case strings.HasSuffix(r.URL.Path, "-stream"):
		s.stream(w, r, "application/vnd.amazon.eventstream", messageEvents, writeForBedrock)
	case strings.Contains(body, `"stream":true`) && isChat:
		s.stream(w, r, "text/event-stream", chatEvents, writeEvent)
	case strings.Contains(body, `"stream":true`):
		s.stream(w, r, "text/event-stream", messageEvents, writeEvent)
	case isChat && callsTool:
		fmt.Fprintf(w, chatReply, `"tool_calls":[{"id":"call-1","type":"function","function":{"name":"weather","arguments":"{}"}}]`, "tool_calls", promptTokens)
	case isChat:
		fmt.Fprintf(w, chatReply, `"content":"Hello"`, "stop", promptTokens)
	case callsTool:
		fmt.Fprintf(w, messageReply, `{"type":"tool_use","id":"call-1","name":"weather","input":{}}`, "tool_use", promptTokens)
	default:
		fmt.Fprintf(w, messageReply, `{"type":"text","text":"Hello"}`, "end_turn", promptTokens)
	}
}

const (
	chatReply    = `{"id":"1","choices":[{"index":0,"message":{"role":"assistant",%s},"finish_reason":%q}],"usage":{"prompt_tokens":%d}}`
	messageReply = `{"id":"1","type":"message","role":"assistant","content":[%s],"stop_reason":%q,"usage":{"input_tokens":%d,"output_tokens":1}}`
)

var chatEvents = []string{
	`{"id":"1","choices":[{"index":0,"delta":{"role":"assistant","content":"Hel"}}]}`,
	`{"id":"1","choices":[{"index":0,"delta":{"content":"lo"},"finish_reason":"stop"}]}`,
	fmt.Sprintf(`{"id":"1","choices":[],"usage":{"prompt_tokens":%d}}`, promptTokens),
	`[DONE]`,
}

var messageEvents = []string{
	fmt.Sprintf(`{"type":"message_start","message":{"id":"1","role":"assistant","content":[],"usage":{"input_tokens":%d}}}`, promptTokens),
	`{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}`,
	`{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"Hel"}}`,
	`{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"lo"}}`,
	`{"type":"content_block_stop","index":0}`,
	`{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":1}}`,
	`{"type":"message_stop"}`,
}

func (s *standIn) stream(w http.ResponseWriter, r *http.Request, contentType string, events []string, write func(io.Writer, string)) {
	w.Header().Set("Content-Type", contentType)
	for _, event := range events {
		write(w, event)
		w.(http.Flusher).Flush()
		if strings.Contains(event, `"Hel"`) {
			select {
			case <-s.hasText:
			case <-r.Context().Done():
			}
		}
	}
}

func writeEvent(w io.Writer, event string) {
	var named struct{ Type string }
	if json.Unmarshal([]byte(event), &named); named.Type != "" {
		fmt.Fprintf(w, "event: %s\n", named.Type)
	}
	fmt.Fprintf(w, "data: %s\n\n", event)
}

func writeForBedrock(w io.Writer, event string) {
	var message eventstream.Message
	message.Headers.Set(":message-type", eventstream.StringValue("event"))
	message.Headers.Set(":event-type", eventstream.StringValue("chunk"))
	message.Payload, _ = json.Marshal(map[string][]byte{"bytes": []byte(event)})
	eventstream.NewEncoder().Encode(w, message)
}

// isSigned signs the request as it arrived, and compares.
func isSigned(r *http.Request, body []byte) bool {
	signature := r.Header.Get("Authorization")
	_, names, _ := strings.Cut(signature, "SignedHeaders=")
	names, _, _ = strings.Cut(names, ",")
	again, _ := http.NewRequest(r.Method, "http://"+r.Host+r.URL.RequestURI(), bytes.NewReader(body))
	for name := range strings.SplitSeq(names, ";") {
		if name != "host" && name != "content-length" {
			again.Header[http.CanonicalHeaderKey(name)] = r.Header.Values(name)
		}
	}
	date, _ := time.Parse("20060102T150405Z", r.Header.Get("X-Amz-Date"))
	digest := sha256.Sum256(body)
	signer.NewSigner().SignHTTP(r.Context(), awsKey, again, hex.EncodeToString(digest[:]), "bedrock", "us-east-1", date)
	return again.Header.Get("Authorization") == signature
}
