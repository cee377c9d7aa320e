package wasm

import (
	"bytes"
	"container/list"
	"sync"
)

// A cache keeps the core's entries as bytes. The core gives each its weight, and says how much all may weigh.
type cache struct {
	mutex  sync.Mutex
	byKey  map[string]*list.Element
	byUse  list.List // of *entry, the latest first
	weight uint64
}

type entry struct {
	key    string
	value  []byte // never changed, so it may be read without the lock
	weight uint64
}

func (c *cache) get(key []byte) (value []byte, found bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	element, found := c.byKey[string(key)]
	if !found {
		return nil, false
	}
	c.byUse.MoveToFront(element)
	return element.Value.(*entry).value, true
}

// put copies the key and the value. One that is too heavy alone is not kept.
func (c *cache) put(key, value []byte, weight, maxWeight uint64) (isNew bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	old, isKnown := c.byKey[string(key)]
	if isKnown {
		c.remove(old)
	}
	if weight > maxWeight {
		return !isKnown
	}
	for c.weight+weight > maxWeight {
		c.remove(c.byUse.Back())
	}
	if c.byKey == nil {
		c.byKey = map[string]*list.Element{}
	}
	added := &entry{string(key), bytes.Clone(value), weight}
	c.byKey[added.key] = c.byUse.PushFront(added)
	c.weight += weight
	return !isKnown
}

func (c *cache) remove(element *list.Element) {
	removed := c.byUse.Remove(element).(*entry)
	delete(c.byKey, removed.key)
	c.weight -= removed.weight
}
