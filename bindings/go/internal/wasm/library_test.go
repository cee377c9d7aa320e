package wasm

import (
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
}
