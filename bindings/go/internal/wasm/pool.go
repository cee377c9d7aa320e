package wasm

import (
	"runtime"
	"slices"
	"sync"
)

// A pool has as many instances as have been in use at once, and at most one for each processor.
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

// choose prefers an instance that has no exchange, since an exchange waits for each call that its instance serves. If
// all are in a call and there is no room for another, it names one to wait for.
func (p *pool) choose(l *Library) (in *instance, isLocked bool, err error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.instances = slices.DeleteFunc(p.instances, func(in *instance) bool { return in.isRetired.Load() })
	isFull := len(p.instances) >= runtime.GOMAXPROCS(0)
	if in = p.lockLeastUsed(); in != nil {
		if in.exchanges == 0 || isFull {
			return in, true, nil
		}
		in.Unlock()
	}
	if isFull {
		p.turn = (p.turn + 1) % len(p.instances)
		return p.instances[p.turn], false, nil
	}
	if in, err = l.newInstance(); err != nil {
		return nil, false, err
	}
	p.instances = append(p.instances, in)
	return in, true, nil
}

// lockLeastUsed returns the one with the fewest exchanges, of the instances that are open and not in a call.
func (p *pool) lockLeastUsed() (least *instance) {
	for _, in := range p.instances {
		if !in.TryLock() {
			continue
		}
		if in.module == nil || least != nil && least.exchanges <= in.exchanges {
			in.Unlock()
			continue
		}
		if least != nil {
			least.Unlock()
		}
		if least = in; least.exchanges == 0 {
			break
		}
	}
	return least
}
