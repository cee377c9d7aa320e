package promptpress

import (
	"errors"
	"runtime"
	"sync"
)

// ErrClosed is returned when something is used after its Close.
var ErrClosed = errors.New("promptpress: used after Close")

// Version returns the version of the Rust library that the program holds.
func Version() string {
	return library.Version()
}

type resource interface {
	Free()
}

// A handle owns a rewriter or a detector of the core's. Close waits for the calls that use it.
type handle[T resource] struct {
	lock     sync.RWMutex
	resource T
	isClosed bool
	cleanup  runtime.Cleanup
}

func own[T resource](resource T) *handle[T] {
	h := &handle[T]{resource: resource}
	h.cleanup = runtime.AddCleanup(h, T.Free, resource)
	return h
}

// use keeps the resource alive while call runs: the deferred unlock refers to the handle.
func (h *handle[T]) use(call func(T) error) error {
	if h == nil {
		return ErrClosed
	}
	h.lock.RLock()
	defer h.lock.RUnlock()
	if h.isClosed {
		return ErrClosed
	}
	return call(h.resource)
}

func (h *handle[T]) close() error {
	if h == nil {
		return nil
	}
	h.lock.Lock()
	defer h.lock.Unlock()
	if !h.isClosed {
		h.cleanup.Stop()
		h.resource.Free()
		var none T
		h.resource, h.isClosed = none, true
	}
	return nil
}
