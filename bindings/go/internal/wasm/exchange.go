package wasm

import "promptpress/internal/core"

// A larger body gets a new instance, so that it holds up no other request's response, and leaves no memory behind.
const maxPooledBody = 2 << 20

// An exchange gets its instance when its body has come, since that is when there is work to share out.
type exchange struct {
	library  *Library
	rewriter *rewriter // either may be nil
	detector *detector
	head     core.Head
	// nil until it is first wanted.
	admission *admission

	instance  *instance
	address   uint32
	state     uint32
	hasFailed bool
	// The last bytes that were fed, as far as the core has not passed them on.
	held []byte
}

// An admission is what follows from a request's head.
type admission struct {
	limit                    int64
	isAdmitted, mayAskServer bool
}

// create makes the core's exchange. That has no effect but its memory, so it may be freed and made again elsewhere.
func (e *exchange) create(in *instance) uint32 {
	var rewriter, detector uint32
	if e.rewriter != nil {
		rewriter = in.checked(e.rewriter.recipe)
	}
	if e.detector != nil {
		detector = in.checked(e.detector.recipe)
	}
	head := e.head
	status := in.call(exportExchangeNew, rewriter, detector, in.input(head.Method), size(head.Method),
		in.input(head.URL), size(head.URL), in.input(head.Headers), size(head.Headers),
		in.input(head.Scope), size(head.Scope), in.input(head.Tag), size(head.Tag), head.Options, in.output(0))
	if err := in.failure(status, nil); err != nil {
		panic(err)
	}
	return in.number(0)
}

// admit asks the core once, with a copy of the exchange that has only its head.
func (e *exchange) admit() admission {
	if e.admission == nil {
		e.admission = &admission{}
		err := e.library.withInstance(func(in *instance) {
			address := e.create(in)
			e.admission.isAdmitted = in.call(exportAdmits, address, in.output(0)) != 0
			e.admission.limit = int64(in.number(0))
			e.admission.mayAskServer = in.call(exportMayAskServer, address) != 0
			in.call(exportExchangeFree, address)
		})
		e.hasFailed = err != nil
	}
	return *e.admission
}

// lockInstanceFor chooses the instance for a body of this size.
func (e *exchange) lockInstanceFor(bodyBytes int) (*instance, error) {
	mayAskServer := e.detector != nil && e.admit().mayAskServer
	switch {
	case e.hasFailed:
		return nil, core.ErrFault
	case mayAskServer:
		return e.detector.lockOwnInstance(e.library)
	case bodyBytes <= maxPooledBody:
		return e.library.pool.lock(e.library)
	}
	in, err := e.library.newInstance()
	if err == nil {
		in.isRetired.Store(true)
	}
	return in, err
}

// start moves the exchange into its instance, and makes the call that takes the body. It returns any refusal.
func (e *exchange) start(bodyBytes int, takeBody func(*instance) (status uint32)) (refusal []byte) {
	in, err := e.lockInstanceFor(bodyBytes)
	if err != nil {
		e.hasFailed = true
		return nil
	}
	defer in.unlock()
	e.instance = in
	in.exchanges++
	e.try(func(in *instance) {
		e.address = e.create(in)
		if takeBody(in) == core.Refused {
			in.call(exportRefusal, e.address, in.output(0))
			refusal = in.take(0)
		}
	})
	return refusal
}

// use runs action in the exchange's instance, unless the exchange has failed or has none yet.
func (e *exchange) use(action func(*instance)) {
	if e.hasFailed || e.instance == nil {
		return
	}
	e.instance.Lock()
	defer e.instance.unlock()
	e.try(action)
}

// try also reads the state, so that asking for it takes no lock.
func (e *exchange) try(action func(*instance)) {
	err := e.instance.try(func(in *instance) {
		in.calling = e
		action(in)
		e.state = in.call(exportState, e.address)
	})
	e.hasFailed = err != nil
}

// output makes a call that takes the exchange and gives one buffer.
func (e *exchange) output(function export) (out []byte) {
	e.use(func(in *instance) {
		in.call(function, e.address, in.output(0))
		out = in.take(0)
	})
	return out
}

func (e *exchange) HasFailed() bool {
	return e.hasFailed
}

func (e *exchange) State() uint32 {
	return e.state
}

func (e *exchange) Admits() (limit int64, admitted bool) {
	admission := e.admit()
	return admission.limit, admission.isAdmitted
}

func (e *exchange) Request(body []byte) (rewritten, refusal []byte) {
	text := core.View(body)
	refusal = e.start(len(body), func(in *instance) uint32 {
		status := in.call(exportRequest, e.address, in.input(text), size(text), in.output(0))
		rewritten = in.take(0)
		return status
	})
	return rewritten, refusal
}

func (e *exchange) Skip(readFailed bool) (refusal []byte) {
	return e.start(0, func(in *instance) uint32 { return in.call(exportSkip, e.address, flag(readFailed)) })
}

func (e *exchange) Report() []byte {
	return e.output(exportReport)
}

func (e *exchange) Step() (step core.Step) {
	e.use(func(in *instance) {
		in.call(exportStep, e.address, in.output(0), in.output(1), in.output(2))
		step = core.Step{Kind: in.number(0), URL: string(in.take(1)), Body: in.take(2)}
		switch step.Kind {
		case core.StepAsk:
			in.call(exportMethod, in.output(0), e.address)
			step.Method = in.text(0)
		case core.StepRefuse:
			step.Status = int(in.call(exportRefusalHead, e.address, in.output(0)))
			step.ContentType = in.text(0)
		}
	})
	return step
}

func (e *exchange) Hold(status int, headers string) (hold uint32) {
	e.use(func(in *instance) {
		hold = in.call(exportHold, e.address, uint32(uint16(status)), in.input(headers), size(headers))
	})
	return hold
}

func (e *exchange) Answer(status int, headers string, body []byte) {
	text := core.View(body)
	e.use(func(in *instance) {
		in.call(exportAnswer, e.address, uint32(uint16(status)), in.input(headers), size(headers), in.input(text), size(text))
	})
}

func (e *exchange) Respond(status int, headers string) {
	e.use(func(in *instance) {
		in.call(exportRespond, e.address, uint32(uint16(status)), in.input(headers), size(headers))
	})
}

func (e *exchange) Feed(chunk []byte) (out []byte) {
	text := core.View(chunk)
	var heldBytes int
	e.use(func(in *instance) {
		in.call(exportFeed, e.address, in.input(text), size(text), in.output(0))
		if out = in.take(0); out != nil {
			heldBytes = int(in.call(exportHeldBytes, e.address))
		}
	})
	if e.hasFailed {
		if held := e.takeHeld(); len(held) > 0 {
			return append(held, chunk...)
		}
		return nil
	}
	if heldBytes <= len(chunk) {
		e.held = append(e.held[:0], chunk[len(chunk)-heldBytes:]...)
	} else {
		e.held = append(e.held, chunk...)
	}
	return out
}

func (e *exchange) End(how uint32) (out []byte) {
	e.use(func(in *instance) {
		in.call(exportEnd, e.address, how, in.output(0))
		out = in.take(0)
	})
	if held := e.takeHeld(); e.hasFailed {
		return held
	}
	return out
}

func (e *exchange) takeHeld() (held []byte) {
	held, e.held = e.held, nil
	return held
}

func (e *exchange) Verdict() []byte {
	return e.output(exportVerdict)
}

func (e *exchange) Free() {
	if e.instance == nil {
		return
	}
	e.instance.Lock()
	defer e.instance.unlock()
	e.instance.exchanges--
	// A trap closes the instance, which frees the exchange too.
	_ = e.instance.try(func(in *instance) {
		in.calling = e
		in.call(exportExchangeFree, e.address)
	})
}
