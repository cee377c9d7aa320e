package wasm

import (
	"sync"

	"promptpress/internal/core"
)

type detector struct {
	recipe                        recipe
	anchors, conversations, flags cache

	mutex sync.Mutex
	// It serves the requests that may call a local server. Once retired, it still takes them until it has none.
	own     *instance
	isFreed bool
	// What the last such instance had learned of the servers. That instance writes it before it closes.
	servers []byte
}

// lockOwnInstance returns it open and locked.
func (d *detector) lockOwnInstance(l *Library) (*instance, error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.own != nil && d.own.lockIfOpen() {
		return d.own, nil
	}
	in, err := l.newInstance()
	if err != nil {
		return nil, err
	}
	err = in.try(func(in *instance) {
		servers := core.View(d.servers)
		d.servers = nil
		in.call(exportRestoreServers, in.checked(d.recipe), in.input(servers), size(servers))
	})
	if err != nil {
		return nil, err
	}
	in.beforeClose = func(in *instance) {
		in.call(exportSaveServers, in.checked(d.recipe), in.output(0))
		d.servers = in.take(0)
	}
	in.isRetired.Store(d.isFreed)
	d.own = in
	return in, nil
}

func (d *detector) Free() {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.isFreed = true
	if d.own != nil && d.own.lockIfOpen() {
		d.own.isRetired.Store(true)
		d.own.unlock()
	}
}
