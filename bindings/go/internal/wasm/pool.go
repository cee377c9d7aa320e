package wasm

import (
	"runtime"
	"slices"
	"sync"
)

// A pool has as many instances as have been busy at once, and at most one for each processor.
type pool struct {
	mutex     sync.Mutex
	instances []*instance
	turn      int
}

// lock returns an instance that is open and locked.
func (p *pool) lock(l *Library) (*instance, error) {
	for {
		in, isLocked, err := p.choose(l)
		if err != nil || isLocked || in.lockIfOpen() {
			return in, err
		}
	}
}

// choose prefers an idle instance, and then a new one. Otherwise it names one to wait for.
func (p *pool) choose(l *Library) (in *instance, isLocked bool, err error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.instances = slices.DeleteFunc(p.instances, func(in *instance) bool { return in.isRetired.Load() })
	for _, in := range p.instances {
		if in.TryLock() {
			if in.module != nil {
				return in, true, nil
			}
			in.Unlock()
		}
	}
	if len(p.instances) >= runtime.GOMAXPROCS(0) {
		p.turn = (p.turn + 1) % len(p.instances)
		return p.instances[p.turn], false, nil
	}
	if in, err = l.newInstance(); err != nil {
		return nil, false, err
	}
	p.instances = append(p.instances, in)
	return in, true, nil
}
