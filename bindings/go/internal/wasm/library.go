// Package wasm runs the core as WebAssembly, in wazero.
//
// An instance of the module serves one call at a time, its memory never shrinks, and after a trap it is of no use. So
// there is a pool of instances, and any of them may be dropped between requests:
//
//   - A rewriter or a detector is its settings, from which each instance makes its own copy.
//   - What they remember of earlier requests is kept here, in caches that all instances reach.
//   - An exchange stays in one instance. If it may call a local server, that is its detector's own instance, since
//     such requests wait for each other.
package wasm

import (
	"context"
	_ "embed"
	"fmt"
	"runtime"
	"strconv"
	"sync"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/experimental"

	"promptpress/internal/core"
)

// In a checkout, bindings/build-wasm makes this file.
//
//go:embed promptpress.wasm
var code []byte

// Library implements [core.Library]. Its zero value is ready, and costs nothing until it is used.
type Library struct {
	once     sync.Once
	compiled chan struct{} // closed when the next three are set
	runtime  wazero.Runtime
	module   wazero.CompiledModule
	err      error

	pool pool
}

// maxMemoryPages bounds an instance's memory, in pages of 64 KiB. An instance that needs more traps, whereas a Go
// program that runs out of addresses ends.
func maxMemoryPages() uint32 {
	if strconv.IntSize == 32 {
		return 512 << 20 >> 16
	}
	return 2 << 30 >> 16
}

func (l *Library) startCompiling() {
	l.once.Do(func() {
		l.compiled = make(chan struct{})
		go func() {
			defer close(l.compiled)
			if l.err = guard(l.compile); l.err != nil {
				l.err = fmt.Errorf("%w: the WebAssembly module did not compile: %v", core.ErrFault, l.err)
			}
		}()
	})
}

func (l *Library) compile() (err error) {
	ctx := experimental.WithCompilationWorkers(context.Background(), runtime.GOMAXPROCS(0))
	config := wazero.NewRuntimeConfig().WithDebugInfoEnabled(false).WithMemoryLimitPages(maxMemoryPages())
	l.runtime = wazero.NewRuntimeWithConfig(ctx, config)
	if err := provideImports(ctx, l.runtime); err != nil {
		return err
	}
	l.module, err = l.runtime.CompileModule(ctx, code)
	return err
}

// withInstance runs action in one of the pool's instances. It returns a trap as [core.ErrFault].
func (l *Library) withInstance(action func(*instance)) error {
	in, err := l.pool.lock(l)
	if err != nil {
		return err
	}
	defer in.unlock()
	return in.try(action)
}

func (l *Library) Version() (version string) {
	// After a fault it is not known.
	_ = l.withInstance(func(in *instance) {
		in.call(exportVersion, in.output(0))
		version = in.text(0)
	})
	return version
}

func (l *Library) NewRewriter(settings string) (core.Rewriter, error) {
	made := &rewriter{library: l, recipe: newRecipe(exportRewriterNew, settings)}
	return made, l.check(made.recipe)
}

func (l *Library) NewDetector(settings string) (core.Detector, error) {
	made := &detector{recipe: newRecipe(exportDetectorNew, settings)}
	return made, l.check(made.recipe)
}

// check waits for the compiler only if there are settings that may be wrong.
func (l *Library) check(r recipe) (err error) {
	l.startCompiling()
	if r.settings == "" || r.settings == "{}" {
		return nil
	}
	if fault := l.withInstance(func(in *instance) { _, err = in.object(r) }); fault != nil {
		return fault
	}
	return err
}

func (l *Library) Begin(r core.Rewriter, d core.Detector, head core.Head) core.Exchange {
	begun := &exchange{library: l, head: head}
	begun.rewriter, _ = r.(*rewriter)
	begun.detector, _ = d.(*detector)
	return begun
}
