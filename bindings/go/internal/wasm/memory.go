package wasm

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/tetratelabs/wazero/api"

	"promptpress/internal/core"
)

// An instance's scratch space starts with the slots that calls write their outputs to. The rest takes small inputs,
// which so need no allocation.
const (
	scratchBytes = 64 << 10
	outputSlots  = 3
	slotBytes    = 8 // an address and a length
)

type scratch struct {
	start, inputBytes uint32
	// The inputs that did not fit.
	allocated []span
}

type span struct {
	address, length uint32
}

// view shares the instance's bytes, until its next call.
func view(module api.Module, s span) []byte {
	bytes, isInside := module.Memory().Read(s.address, s.length)
	if !isInside {
		panic("an address is outside the instance's memory")
	}
	return bytes
}

// input copies a text in, until the end of the action that is being tried.
func (in *instance) input(text string) uint32 {
	if uint64(len(text)) > math.MaxInt32 {
		panic("an input is larger than an instance's memory")
	}
	used := outputSlots*slotBytes + in.scratch.inputBytes
	room := span{in.scratch.start + used, size(text)}
	if room.length <= scratchBytes-used {
		in.scratch.inputBytes += room.length
	} else {
		room.address = in.call(exportAllocate, room.length)
		in.scratch.allocated = append(in.scratch.allocated, room)
	}
	copy(view(in.module, room), text)
	return room.address
}

func size(text string) uint32 {
	return uint32(len(text))
}

func (in *instance) releaseInputs() {
	for _, room := range in.scratch.allocated {
		slot := view(in.module, span{in.output(0), slotBytes})
		binary.LittleEndian.PutUint32(slot, room.address)
		binary.LittleEndian.PutUint32(slot[4:], room.length)
		in.call(exportBufferFree, in.output(0))
	}
	in.scratch.inputBytes, in.scratch.allocated = 0, in.scratch.allocated[:0]
}

// output returns the address of a slot.
func (in *instance) output(slot uint32) uint32 {
	return in.scratch.start + slot*slotBytes
}

// number reads a slot that holds a number or a pointer.
func (in *instance) number(slot uint32) uint32 {
	return in.span(slot).address
}

func (in *instance) span(slot uint32) span {
	bytes := view(in.module, span{in.output(slot), slotBytes})
	return span{binary.LittleEndian.Uint32(bytes), binary.LittleEndian.Uint32(bytes[4:])}
}

// text reads a slot that holds a promptpress_text.
func (in *instance) text(slot uint32) string {
	return string(view(in.module, in.span(slot)))
}

// take copies a slot's promptpress_buffer out and frees it. It returns nil if there is none.
func (in *instance) take(slot uint32) []byte {
	buffer := in.span(slot)
	if buffer.address == 0 {
		return nil
	}
	copied := append([]byte{}, view(in.module, buffer)...)
	in.call(exportBufferFree, in.output(slot))
	return copied
}

// failure overwrites the first slot.
func (in *instance) failure(status uint32, detail []byte) error {
	switch {
	case status == core.OK:
		return nil
	case detail != nil:
		return errors.New("promptpress: " + string(detail))
	}
	in.call(exportStatusMessage, in.output(0), status)
	return errors.New("promptpress: " + in.text(0))
}
