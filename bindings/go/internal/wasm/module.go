package wasm

import (
	"compress/gzip"
	"context"
	_ "embed"
	"io"
	"runtime"
	"strconv"
	"strings"
	"sync"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

// In a checkout, bindings/build-wasm makes this file.
//
//go:embed promptpress.wasm.gz
var compressed string

const (
	pageBytes = 64 << 10
	// About what the compiler allocates.
	ballastBytes = 32 << 20
)

// A module is the core's code, which is compiled once, when it is first wanted.
type module struct {
	once     sync.Once
	done     chan struct{} // closed when the fields below are set
	runtime  wazero.Runtime
	compiled wazero.CompiledModule
	err      error
}

// maxMemory bounds an instance. One that needs more traps, whereas a Go program that runs out of addresses ends.
func maxMemory() uint32 {
	if strconv.IntSize == 32 {
		return 512 << 20
	}
	return 2 << 30
}

func (m *module) startCompiling() {
	m.once.Do(func() {
		m.done = make(chan struct{})
		go func() {
			defer close(m.done)
			m.err = guard(m.compile)
		}()
	})
}

func (m *module) compile() error {
	// A program that has just started has a small heap, and would collect it many times over. This is never written to.
	defer runtime.KeepAlive(make([]byte, ballastBytes))

	reader, err := gzip.NewReader(strings.NewReader(compressed))
	if err != nil {
		return err
	}
	code, err := io.ReadAll(reader)
	if err != nil {
		return err
	}
	ctx := experimental.WithCompilationWorkers(context.Background(), runtime.GOMAXPROCS(0))
	config := wazero.NewRuntimeConfig().WithDebugInfoEnabled(false).WithMemoryLimitPages(maxMemory() / pageBytes)
	m.runtime = wazero.NewRuntimeWithConfig(ctx, config)
	if err := provideImports(ctx, m.runtime); err != nil {
		return err
	}
	m.compiled, err = m.runtime.CompileModule(ctx, code)
	return err
}

// instantiate waits for the compiler.
func (m *module) instantiate(ctx context.Context) (api.Module, error) {
	m.startCompiling()
	if <-m.done; m.err != nil {
		return nil, m.err
	}
	return m.runtime.InstantiateModule(ctx, m.compiled, wazero.NewModuleConfig().WithName(""))
}
