// This program prints a digest of all that the Go module makes of each file under some folders. Two builds that
// print the same have given the same bytes, reports and verdicts.
package main

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"log"
	"net/http"
	"os"
	"path/filepath"

	"example.org/promptpress"
)

// A record is a JSON file, or a line of one: a recorded exchange, a case with an input, or a list of tools.
type record struct {
	Path, Request, Response, Input string
	Status                         int
	ResponseType                   string `json:"response_content_type"`
	ResponseBytes                  []byte `json:"response_base64"`
	Tools                          []struct {
		Name, Description string
		InputSchema       json.RawMessage
	}
}

// A run takes one file under one profile. It is also the server, which gives the record's response.
type run struct {
	transport *promptpress.Transport
	digest    hash.Hash
	record    record
}

var requests, changed int

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func (r *run) add(values ...any) {
	for _, value := range values {
		if err, isError := value.(error); isError {
			value = err.Error()
		}
		if report, isReport := value.(promptpress.Report); isReport {
			if requests++; report.Changed {
				changed++
			}
		}
		r.digest.Write(must(json.Marshal(value)))
	}
}

func (r *run) RoundTrip(request *http.Request) (*http.Response, error) {
	r.add(io.ReadAll(request.Body))
	body := append([]byte(r.record.Response), r.record.ResponseBytes...)
	header := http.Header{"Content-Type": {r.record.ResponseType}}
	return &http.Response{StatusCode: cmp.Or(r.record.Status, 200), Header: header, Body: io.NopCloser(bytes.NewReader(body))}, nil
}

// takeText tries a text as a result, a schema and a request.
func (r *run) takeText(text []byte) {
	r.add(r.transport.Rewriter.CompactWithReason(string(text), promptpress.Call{}))
	r.add(r.transport.Rewriter.MinifySchema(text))
	r.add(r.transport.Rewriter.Rewrite("/v1/chat/completions", text))
}

func (r *run) takeRecord(text []byte) {
	r.takeText(text)
	r.record = record{}
	// What does not fit stays empty.
	_ = json.Unmarshal(text, &r.record)
	if r.record.Input != "" {
		r.takeText([]byte(r.record.Input))
	}
	for _, tool := range r.record.Tools {
		r.add(r.transport.Rewriter.MinifyTool(promptpress.Tool{Name: tool.Name, Description: tool.Description, Schema: tool.InputSchema}))
	}
	if r.record.Request != "" {
		request := must(http.NewRequest("POST", r.record.Path, bytes.NewReader([]byte(r.record.Request))))
		response := must(r.transport.RoundTrip(request))
		defer response.Body.Close()
		r.add(io.ReadAll(response.Body))
	}
}

func digest(path string, profile promptpress.Profile) []byte {
	settings := promptpress.Settings{Profile: profile, WatchCache: true, MarkCache: true, AskForUsage: true}
	r := &run{transport: must(settings.NewTransport()), digest: sha256.New()}
	r.transport.Base = r
	r.transport.OnReport = func(_ *http.Request, report promptpress.Report) { r.add(report) }
	r.transport.OnVerdict = func(_ *http.Request, verdict promptpress.Verdict) { r.add(verdict) }
	if text := must(os.ReadFile(path)); filepath.Ext(path) == ".jsonl" {
		for line := range bytes.Lines(text) {
			r.takeRecord(line)
		}
	} else {
		r.takeRecord(text)
	}
	return r.digest.Sum(nil)
}

func main() {
	for _, folder := range os.Args[1:] {
		must(0, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			for _, profile := range []promptpress.Profile{promptpress.Safe, promptpress.Lean, promptpress.Dense2, promptpress.Classic} {
				fmt.Printf("%x %s %s\n", digest(path, profile), profile, filepath.ToSlash(path))
			}
			return nil
		}))
	}
	if changed == 0 {
		log.Fatal("no request was changed")
	}
	fmt.Printf("%d requests, of which %d were changed\n", requests, changed)
}
