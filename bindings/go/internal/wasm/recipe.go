package wasm

import "os"

// A recipe is all that an instance needs to make a rewriter or a detector.
type recipe struct {
	constructor export
	settings    string
	disable     string // PROMPTPRESS_DISABLE
}

func newRecipe(constructor export, settings string) recipe {
	return recipe{constructor, settings, os.Getenv("PROMPTPRESS_DISABLE")}
}

// object returns the address of the instance's rewriter or detector for a recipe. That stays until the instance is
// closed, so very many recipes only make it retire sooner.
func (in *instance) object(r recipe) (uint32, error) {
	if address, isMade := in.objects[r]; isMade {
		return address, nil
	}
	in.making = r
	status := in.call(r.constructor, in.input(r.settings), size(r.settings), in.output(0), in.output(1))
	if err := in.failure(status, in.take(1)); err != nil {
		return 0, err
	}
	in.objects[r] = in.number(0)
	return in.number(0), nil
}

// checked is object for a recipe whose settings are known to be right.
func (in *instance) checked(r recipe) uint32 {
	address, err := in.object(r)
	if err != nil {
		panic(err)
	}
	return address
}
