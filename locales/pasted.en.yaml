check.pasted-error: "Pasted error is read"
evidence.pasted: "The pasted error says:"
detail.paste-denied: "{{.name}} works: it denied that request, and its message says why"
detail.paste-unknown: "it contains no error that the wizard knows"
