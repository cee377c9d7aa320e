//go:build cgo && !promptpress_wasm

package promptpress

import (
	"bytes"
	"encoding/json"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"promptpress/internal/core"
	"promptpress/internal/native"
	"promptpress/internal/wasm"
)

// bodies reads each .json file under the folders in PROMPTPRESS_BODIES. Each is a request to Chat Completions.
func bodies(b *testing.B) (all [][]byte) {
	for _, folder := range filepath.SplitList(os.Getenv("PROMPTPRESS_BODIES")) {
		must(0, filepath.WalkDir(folder, func(path string, _ fs.DirEntry, err error) error {
			if err == nil && filepath.Ext(path) == ".json" {
				all = append(all, must(os.ReadFile(path)))
			}
			return err
		}))
	}
	if len(all) == 0 {
		b.Skip("PROMPTPRESS_BODIES names no folder with requests")
	}
	return all
}

func timeOf(work func()) time.Duration {
	start := time.Now()
	work()
	return time.Since(start)
}

// A race times its runners by turns, so that all meet the same noise. It keeps each one's times.
type race map[string][]time.Duration

func (r race) run(name string, goroutines int, work func()) {
	r[name] = append(r[name], timeOf(func() {
		var group sync.WaitGroup
		for range goroutines {
			group.Add(1)
			go func() { defer group.Done(); work() }()
		}
		group.Wait()
	}))
}

// ratio is the median of the rounds' ratios.
func (r race) ratio(name, other string) float64 {
	var ratios []float64
	for round, taken := range r[name] {
		ratios = append(ratios, float64(taken)/float64(r[other][round]))
	}
	slices.Sort(ratios)
	return ratios[len(ratios)/2]
}

func BenchmarkBackEnds(b *testing.B) {
	all := bodies(b)
	defer func(usual core.Library) { library = usual }(library)
	backEnds := map[string]core.Library{"cgo": native.Library{}, "wasm": new(wasm.Library)}
	server := roundTripper(func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: 200, Body: io.NopCloser(strings.NewReader(usage(1 << 20)))}, nil
	})
	transports := map[string]*Transport{}
	for name, backEnd := range backEnds {
		library = backEnd
		transports[name] = must(Settings{Profile: Lean, WatchCache: true}.NewTransport())
		transports[name].Base = server
	}

	times := race{}
	for b.Loop() {
		times.run("json", 1, func() {
			for _, body := range all {
				var value any
				must(0, json.Unmarshal(body, &value))
				must(json.Marshal(value))
			}
		})
		// It shares nothing and allocates nothing, so it shows what two goroutines can gain on this machine.
		validate := func() {
			for _, body := range all {
				json.Valid(body)
			}
		}
		times.run("control", 1, validate)
		times.run("control-twice", 2, validate)
		for name, transport := range transports {
			library = backEnds[name]
			lean := func() {
				for _, body := range all {
					_, report, _ := transport.Rewriter.Rewrite(chat, body)
					if report.Skipped != "" {
						b.Error(report.Skipped)
					}
				}
			}
			send := func() {
				for _, body := range all {
					text(transport.RoundTrip(must(http.NewRequest("POST", "https://example.org"+chat, bytes.NewReader(body)))))
				}
			}
			times.run(name+"-lean", 1, lean)
			times.run(name+"-lean-twice", 2, lean)
			times.run(name+"-transport", 1, send)
			times.run(name+"-transport-twice", 2, send)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(2*times.ratio("control", "control-twice"), "control-two/one")
	for _, name := range []string{"cgo-lean", "wasm-lean", "cgo-transport", "wasm-transport"} {
		b.ReportMetric(times.ratio(name, "json"), name+"/json")
		b.ReportMetric(2*times.ratio(name, name+"-twice"), name+"-two/one")
	}
}

func BenchmarkFirstCallInWasm(b *testing.B) {
	for b.Loop() {
		rewriter := must(new(wasm.Library).NewRewriter(""))
		if _, _, err := rewriter.Compact("[ 1 ]", "", ""); err != nil {
			b.Fatal(err)
		}
	}
}
