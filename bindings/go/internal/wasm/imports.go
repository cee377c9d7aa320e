package wasm

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
)

// The key under which a call's context holds its instance.
type instanceKey struct{}

// provideImports defines the functions that src/capi/wasm/imports.rs describes. Each takes its arguments from a
// stack, and leaves its result at the start of that.
func provideImports(ctx context.Context, runtime wazero.Runtime) error {
	builder := runtime.NewHostModuleBuilder("promptpress")
	provide := func(name string, arguments int, results []api.ValueType, function func(*instance, []uint64)) {
		withInstance := func(ctx context.Context, stack []uint64) { function(ctx.Value(instanceKey{}).(*instance), stack) }
		parameters := slices.Repeat([]api.ValueType{api.ValueTypeI32}, arguments)
		builder.NewFunctionBuilder().WithGoFunction(api.GoFunc(withInstance), parameters, results).Export(name)
	}
	i32, i64 := []api.ValueType{api.ValueTypeI32}, []api.ValueType{api.ValueTypeI64}
	seed := rand.Uint64()

	provide("unix_nanoseconds", 0, i64, func(_ *instance, stack []uint64) { stack[0] = uint64(time.Now().UnixNano()) })
	provide("random_seed", 0, i64, func(_ *instance, stack []uint64) { stack[0] = seed })
	// To be in Go code is enough: there the scheduler can stop the goroutine.
	provide("yield_now", 0, nil, func(*instance, []uint64) {})
	provide("disable_variable", 2, i32, func(in *instance, stack []uint64) {
		stack[0] = give([]byte(in.making.disable), in.argument(stack, 0))
	})
	provide("cache_get", 5, i32, func(in *instance, stack []uint64) {
		value, found := in.calling.cache(uint32(stack[0])).get(in.argument(stack, 1))
		if stack[0] = api.EncodeI32(-1); found {
			stack[0] = give(value, in.argument(stack, 3))
		}
	})
	provide("cache_put", 7, i32, func(in *instance, stack []uint64) {
		weight, maxWeight := uint64(uint32(stack[5])), uint64(uint32(stack[6]))
		isNew := in.calling.cache(uint32(stack[0])).put(in.argument(stack, 1), in.argument(stack, 3), weight, maxWeight)
		stack[0] = uint64(flag(isNew))
	})
	_, err := builder.Instantiate(ctx)
	return err
}

// argument returns the bytes whose address and length stand on the stack from index on.
func (in *instance) argument(stack []uint64, index int) []byte {
	return view(in.module, span{uint32(stack[index]), uint32(stack[index+1])})
}

// give writes the value if it fits, and returns its length.
func give(value, out []byte) uint64 {
	if len(value) <= len(out) {
		copy(out, value)
	}
	return uint64(len(value))
}

func flag(isSet bool) uint32 {
	if isSet {
		return 1
	}
	return 0
}

// cache returns the one with this number in src/base/platform/cached.rs.
func (e *exchange) cache(name uint32) *cache {
	switch name {
	case 0:
		return &e.rewriter.bound
	case 1:
		return &e.detector.anchors
	case 2:
		return &e.detector.conversations
	case 3:
		return &e.detector.flags
	}
	panic("an unknown cache")
}
