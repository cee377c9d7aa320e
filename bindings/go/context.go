package promptpress

import "context"

type options struct {
	bypass, dryRun bool
	scope, tag     string
}

type optionsKey struct{}

func optionsOf(ctx context.Context) options {
	found, _ := ctx.Value(optionsKey{}).(options)
	return found
}

func with(ctx context.Context, change func(*options)) context.Context {
	changed := optionsOf(ctx)
	change(&changed)
	return context.WithValue(ctx, optionsKey{}, changed)
}

// WithBypass makes a [Transport] neither read nor change the requests that have this context.
func WithBypass(ctx context.Context) context.Context {
	return with(ctx, func(o *options) { o.bypass = true })
}

// WithDryRun makes a [Transport] report what would change, and change nothing.
func WithDryRun(ctx context.Context) context.Context {
	return with(ctx, func(o *options) { o.dryRun = true })
}

// WithScope makes a [Transport] compare a request only with others of the same scope: a tenant, say.
func WithScope(ctx context.Context, scope string) context.Context {
	return with(ctx, func(o *options) { o.scope = scope })
}

// WithTag adds a text of your own, which comes back in the report and the verdict.
func WithTag(ctx context.Context, tag string) context.Context {
	return with(ctx, func(o *options) { o.tag = tag })
}
