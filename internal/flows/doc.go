// Package flows declares the causes and the decision trees. It does no I/O:
// facts come in, and findings and plans go out.
//
// Most files hold one subject, such as swap.go: its causes with their log lines,
// checks, guides and remedies. catalogue.go ranks the causes and trees.go orders
// the checks. report.go concludes a walk, weigh.go judges logs, and guard.go sees
// every plan. docs/adding-a-cause.md works through an example.
package flows
