package wasm

import (
	"context"
	"sync/atomic"

	"github.com/tetratelabs/wazero/api"
)

// Calls counts the calls into any instance. The one whose number is TrapAt traps.
var Calls, TrapAt atomic.Int64

type trapping struct {
	api.Function
	module api.Module
}

// The trap is a real one: the core is told to write its version outside its memory.
func (f trapping) CallWithStack(ctx context.Context, stack []uint64) error {
	if Calls.Add(1) == TrapAt.Load() {
		return f.module.ExportedFunction(exportNames[exportVersion]).CallWithStack(ctx, []uint64{0xffff0000})
	}
	return f.Function.CallWithStack(ctx, stack)
}

func init() {
	lookUp = func(module api.Module, name string) api.Function {
		return trapping{module.ExportedFunction(name), module}
	}
}
