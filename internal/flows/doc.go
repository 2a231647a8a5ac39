// Package flows declares the causes and the decision trees. It does no I/O:
// facts come in, and findings and plans go out.
package flows
