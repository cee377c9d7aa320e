package wasm

type rewriter struct {
	library *Library
	recipe  recipe
	bound   cache
}

// Free has nothing to do, since the garbage collector sees all that a rewriter holds.
func (r *rewriter) Free() {}

func (r *rewriter) Warning() (warning string, err error) {
	err = r.library.withInstance(func(in *instance) {
		in.call(exportWarning, in.checked(r.recipe), in.output(0))
		warning = string(in.take(0))
	})
	return warning, err
}

func (r *rewriter) Compact(text, tool, arguments string) (compacted []byte, passedOver string, err error) {
	fault := r.library.withInstance(func(in *instance) {
		status := in.call(exportCompact, in.checked(r.recipe), in.input(text), size(text), in.input(tool), size(tool),
			in.input(arguments), size(arguments), in.output(0), in.output(1))
		compacted, passedOver = in.take(0), in.text(1)
		err = in.failure(status, nil)
	})
	if fault != nil {
		return nil, "", fault
	}
	return compacted, passedOver, err
}

func (r *rewriter) MinifyTool(name, description, schema string) (newDescription, newSchema []byte, err error) {
	fault := r.library.withInstance(func(in *instance) {
		status := in.call(exportMinifyTool, in.checked(r.recipe), in.input(name), size(name), in.input(description),
			size(description), in.input(schema), size(schema), in.output(0), in.output(1), in.output(2))
		newDescription, newSchema = in.take(0), in.take(1)
		err = in.failure(status, in.take(2))
	})
	if fault != nil {
		return nil, nil, fault
	}
	return newDescription, newSchema, err
}
