package msg

// Raw shows a value that needs no translation.
func Raw(text string) Message { return New("raw", "text", text) }
