package facts

import "context"

type secretsKey struct{}

// WithSecrets lets the probes that run under ctx use the operator's secrets.
// Questions and answers are saved, so they carry only a handle.
func WithSecrets(ctx context.Context, byHandle func(string) string) context.Context {
	return context.WithValue(ctx, secretsKey{}, byHandle)
}

// Secret is what a handle names, or empty.
func Secret(ctx context.Context, handle string) string {
	if byHandle, ok := ctx.Value(secretsKey{}).(func(string) string); ok {
		return byHandle(handle)
	}
	return ""
}
