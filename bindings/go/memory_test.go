package promptpress

import (
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

func liveBytes() int64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// conversation has so many turns. Each message ends with padding.
func conversation(name string, turns int, padding string) string {
	messages := []string{fmt.Sprintf(`{"role":"user","content":"I am %s"}`, name)}
	for turn := 1; turn < turns; turn++ {
		messages = append(messages, fmt.Sprintf(`{"role":"assistant","content":"%d, %s"},{"role":"user","content":"Go on%s"}`, turn, name, padding))
	}
	return `{"model":"m","messages":[` + strings.Join(messages, ",") + `]}`
}

func TestEachOfManyConversationsMeetsItsEarlierRequests(t *testing.T) {
	detector := must(Settings{WatchCache: true}.NewDetector())
	other := must(Settings{WatchCache: true}.NewDetector())
	var group sync.WaitGroup
	for client := range 16 {
		group.Add(1)
		go func() {
			defer group.Done()
			judge := func(by *Detector, turns, tokens int) Verdict {
				request := conversation(fmt.Sprint(client), turns, "")
				return must(by.Judge("", chat, []byte(request), 200, nil, []byte(usage(tokens))))
			}
			equal(t, judge(detector, 1, 1000).Cache.Prefix, "new")
			for turns := 2; turns < 12; turns++ {
				equal(t, judge(detector, turns, 1000+10*turns).Cache.Prefix, "kept")
			}
			equal(t, judge(other, 12, 500).Cache.Prefix, "new")
			equal(t, judge(detector, 12, 500).Outcome, Cut)
		}()
	}
	group.Wait()
}

func TestANoticeIsToldOnceByEachDetector(t *testing.T) {
	for range 2 {
		detector := must(Settings{Window: 4096}.NewDetector())
		var notices atomic.Int64
		var group sync.WaitGroup
		for range 16 {
			group.Add(1)
			go func() {
				defer group.Done()
				header := http.Header{"Content-Type": {"text/event-stream"}}
				if must(detector.Judge("", chat, []byte(noisy), 200, header, []byte("data: {}\n\ndata: [DONE]\n\n"))).Notice != "" {
					notices.Add(1)
				}
			}()
		}
		group.Wait()
		equal(t, notices.Load(), 1)
	}
}

const largeBytes = 20 << 20

func TestALargeBodyLeavesNoMemoryBehindAndIsRemembered(t *testing.T) {
	detector := must(Settings{WatchCache: true}.NewDetector())
	prefix := func(turns int, padding string) string {
		return must(detector.Judge("", chat, []byte(conversation("a", turns, padding)), 200, nil, []byte(usage(90)))).Cache.Prefix
	}
	equal(t, prefix(1, ""), "new")
	before := liveBytes()
	equal(t, prefix(2, strings.Repeat("x", largeBytes)), "kept")
	equal(t, prefix(2, ""), "changed")
	equal(t, liveBytes()-before < largeBytes/4, true)
}

func TestALocalServerIsNotTestedAgainAfterALargeBody(t *testing.T) {
	var tests atomic.Int64
	r := start(t, Settings{FoldMessages: FoldAuto}.JSON(), func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/apply-template" {
			tests.Add(1)
		}
		if r.URL.Path != chat {
			llamaServer(nil)(w, r)
			return
		}
		io.Copy(io.Discard, r.Body)
	})
	post := func(question string) {
		body := `{"model":"m","messages":[{"role":"user","content":"` + question + `"},{"role":"system","content":"Be brief"}]}`
		text(r.post(t.Context(), strings.NewReader(body)))
		equal(t, (<-r.reports).Repaired, Repairs{Folded: 1})
	}
	post("Hi")
	first, before := tests.Load(), liveBytes()
	post(strings.Repeat("x", largeBytes))
	post("Hi")
	equal(t, first > 0 && tests.Load() == first, true)
	equal(t, liveBytes()-before < largeBytes/4, true)
}
