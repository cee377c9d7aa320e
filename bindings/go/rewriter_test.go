package promptpress

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestVectors(t *testing.T) {
	count := 0
	for _, file := range must(filepath.Glob("../../tests/vectors/*.jsonl")) {
		for line := range bytes.Lines(must(os.ReadFile(file))) {
			var v map[string]string
			must(0, json.Unmarshal(line, &v))
			count++
			t.Run(v["name"], func(t *testing.T) {
				rewriter := must(NewRewriter(v["settings"]))
				switch v["op"] {
				case "compact":
					equal(t, must(rewriter.Compact(v["input"], Call{v["tool"], v["arguments"]})), v["output"])
				case "minify":
					tool := must(rewriter.MinifyTool(Tool{v["tool"], v["description"], []byte(v["input"])}))
					equal(t, string(tool.Schema), v["output"])
					equal(t, tool.Description, v["output_description"])
				default:
					body, _, err := rewriter.Rewrite(v["path"], []byte(v["input"]))
					equal(t, string(must(body, err)), v["output"])
				}
			})
		}
	}
	equal(t, count > 70, true)
}

func TestBadInput(t *testing.T) {
	equal(t, Compact("\xff \n"), "\xff \n")
	equal(t, len(CompactBytes(nil)), 0)
	_, err := NewTransport(`{"rules": {"shout": true}}`)
	equal(t, strings.Contains(err.Error(), "unknown rule `shout`"), true)
	_, err = MinifySchema([]byte("{,"))
	equal(t, strings.Contains(err.Error(), "line 1, column 2"), true)
}

func TestUnchangedInputIsNotCopied(t *testing.T) {
	text := []byte("nothing to do")
	equal(t, &CompactBytes(text)[0], &text[0])
}

func TestCloseWhileInUse(t *testing.T) {
	rewriter := must(NewRewriter(""))
	var group sync.WaitGroup
	for worker := range 8 {
		group.Add(1)
		go func() {
			defer group.Done()
			for round := range 200 {
				if worker == 0 && round == 100 {
					runtime.GC()
					rewriter.Close()
				}
				text, err := rewriter.Compact("[ 1 ]", Call{})
				equal(t, text == "[1]" && err == nil || text == "[ 1 ]" && errors.Is(err, ErrClosed), true)
			}
		}()
	}
	group.Wait()
	equal(t, rewriter.Close(), nil)
	_, err := rewriter.MinifySchema([]byte("{}"))
	equal(t, err, ErrClosed)
}

func TestJudge(t *testing.T) {
	detector := must(NewDetector(""))
	judge := func(scope, response string) Outcome {
		return must(detector.Judge(scope, chat, []byte(noisy), 200, nil, []byte(response))).Outcome
	}
	equal(t, judge("a", usage(900)), Clear)
	equal(t, judge("b", usage(100)), Clear)
	equal(t, judge("a", usage(100)), Cut)
}

func BenchmarkCompactSmall(b *testing.B) {
	rewriter := must(NewRewriter(""))
	for b.Loop() {
		rewriter.Compact(`{"id": 7, "state": "shipped"}`, Call{})
	}
}

func BenchmarkUnmarshalSmall(b *testing.B) {
	for b.Loop() {
		var value any
		json.Unmarshal([]byte(`{"id": 7, "state": "shipped"}`), &value)
	}
}
