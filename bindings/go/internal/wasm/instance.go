package wasm

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/tetratelabs/wazero/api"

	"promptpress/internal/core"
)

// An instance whose memory has grown past this is retired.
const maxKeptMemory = 16 << 20

// Tests replace it, to make a call trap.
var lookUp = api.Module.ExportedFunction

// An instance is one running copy of the module.
type instance struct {
	// The pool gives it no more work, and it is closed when its last exchange ends.
	isRetired atomic.Bool

	// It covers all below, and each call.
	sync.Mutex
	module    api.Module // nil once it is closed
	ctx       context.Context
	functions [len(exportNames)]api.Function
	stack     [maxArguments]uint64
	scratch   scratch
	objects   map[recipe]uint32
	exchanges int
	// It runs before the instance is closed, unless a trap is the cause.
	beforeClose func(*instance)

	// What the imports work on: the exchange that is being called, and the recipe that is being made.
	calling *exchange
	making  recipe
}

// promptpress_exchange_new has the most.
const maxArguments = 14

// newInstance returns it locked.
func (l *Library) newInstance() (*instance, error) {
	in := &instance{objects: map[recipe]uint32{}}
	in.ctx = context.WithValue(context.Background(), instanceKey{}, in)
	module, err := l.module.instantiate(in.ctx)
	if err != nil {
		return nil, fmt.Errorf("%w: %v", core.ErrFault, err)
	}
	in.module = module
	in.Lock()
	return in, in.try(func(in *instance) {
		in.call(exportStart)
		in.scratch.start = in.call(exportAllocate, scratchBytes)
	})
}

// lockIfOpen waits for the instance, and keeps the lock only if it is still open.
func (in *instance) lockIfOpen() bool {
	if in.Lock(); in.module == nil {
		in.Unlock()
		return false
	}
	return true
}

// unlock also retires and closes the instance, when it is time for that.
func (in *instance) unlock() {
	defer in.Unlock()
	if in.module != nil && in.module.Memory().Size() > maxKeptMemory {
		in.isRetired.Store(true)
	}
	if in.isRetired.Load() && in.exchanges == 0 {
		if in.beforeClose != nil {
			// A fault only loses what it would have saved.
			_ = in.try(in.beforeClose)
		}
		in.close()
	}
}

func (in *instance) close() {
	in.isRetired.Store(true)
	if in.module != nil {
		// It has no files, so closing can't fail.
		_ = in.module.Close(in.ctx)
	}
	in.module, in.objects = nil, nil
	clear(in.functions[:])
}

// try runs an action that makes calls. After a trap, the core may be in any state, so that closes the instance.
func (in *instance) try(action func(*instance)) error {
	if in.module == nil {
		return core.ErrFault
	}
	err := guard(func() error {
		action(in)
		in.releaseInputs()
		return nil
	})
	in.calling = nil
	if err != nil {
		in.close()
		return fmt.Errorf("%w: %v", core.ErrFault, err)
	}
	return nil
}

// guard returns a panic as an error.
func guard(action func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	return action()
}

// call panics on a trap, so it must run under try. Each argument and result has 32 bits.
func (in *instance) call(function export, arguments ...uint32) uint32 {
	if in.functions[function] == nil {
		in.functions[function] = lookUp(in.module, exportNames[function])
	}
	for index, argument := range arguments {
		in.stack[index] = uint64(argument)
	}
	if err := in.functions[function].CallWithStack(in.ctx, in.stack[:]); err != nil {
		panic(err)
	}
	return uint32(in.stack[0])
}
