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

import "promptpress/internal/core"

// Library implements [core.Library]. Its zero value is ready, and costs nothing until it is used.
type Library struct {
	module module
	pool   pool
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
	l.module.startCompiling()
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
