package wasm

import (
	"runtime"
	"strings"
	"testing"

	"promptpress/internal/core"
)

func TestCompilingStartsWithTheFirstRewriterAndInstancesComeAndGo(t *testing.T) {
	var library Library
	rewriter, err := library.NewRewriter("")
	if err != nil || library.module.done == nil || len(library.pool.instances) != 0 {
		t.Fatal("the default settings must start the compiler, and not wait for an instance", err)
	}

	<-library.module.done
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	// Without the pool's lock, since this test is alone with its library.
	compact := func(text string) *instance {
		if _, _, err := rewriter.Compact(text, "", ""); err != nil {
			t.Fatal(err)
		}
		return library.pool.instances[0]
	}
	first := compact("[ 1 ]")
	if compact("[ 2 ]") != first {
		t.Error("an idle instance was not used again")
	}
	open := library.Begin(rewriter, nil, core.Head{Method: "POST", URL: "/v1/messages"})
	open.Request([]byte("{}"))
	compact(strings.Repeat("x", maxKeptMemory+1))
	if compact("[ 3 ]") == first || open.Report() == nil {
		t.Error("a large instance must take no new work, and finish what it has")
	}
	if open.Free(); first.module != nil {
		t.Error("a large instance outlived its last exchange")
	}

	runtime.GOMAXPROCS(2)
	exchanges := map[*instance]int{}
	for range 6 {
		open := library.Begin(rewriter, nil, core.Head{Method: "POST", URL: "/v1/messages"})
		defer open.Free()
		open.Request([]byte("{}"))
		exchanges[open.(*exchange).instance]++
	}
	if len(exchanges) != 2 || exchanges[library.pool.instances[0]] != 3 {
		t.Error("open exchanges were not spread over one instance for each processor:", exchanges)
	}
}
