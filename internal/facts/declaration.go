package facts

import (
	"maps"
	"reflect"
	"slices"
	"time"
)

// Declaration is all that the wizard knows of a kind of fact, but for its probe.
type Declaration struct {
	Name string
	// Query and Fact are its types. Their fields' tags say which name a host, and how they are compared: see Fields.
	Query, Fact reflect.Type
	// Minor is set when it differs between any two nodes, only follows from a fault, or says
	// what the checks say already. compare lists such a difference last.
	Minor bool
	// DependsOnRole is set when it has parts that a node has only in some roles.
	DependsOnRole bool
	// OnePerNode is set when two nodes' facts are compared whatever their queries were.
	OnePerNode bool

	timeouts float64
}

// Deadline is how long its probe may take, given the operator's --timeout.
func (d Declaration) Deadline(timeout time.Duration) time.Duration {
	return time.Duration(d.timeouts * float64(timeout))
}

// trait is something that a kind declares about itself.
type trait func(*Declaration)

func minor(d *Declaration)         { d.Minor = true }
func dependsOnRole(d *Declaration) { d.DependsOnRole = true }
func onePerNode(d *Declaration)    { d.OnePerNode = true }

// timeouts allows several to a probe that waits on others, or that reads gigabytes.
func timeouts(n float64) trait { return func(d *Declaration) { d.timeouts = n } }

// declared is written only while the package is initialised.
var declared = map[string]Declaration{}

// declare makes a kind. Answers are saved under its name, so that never changes.
func declare[Query, Fact any](name string, traits ...trait) Kind[Query, Fact] {
	if _, taken := declared[name]; taken {
		panic("two kinds of fact are saved as " + name)
	}
	d := Declaration{Name: name, Query: reflect.TypeFor[Query](), Fact: reflect.TypeFor[Fact](), timeouts: 1}
	for _, add := range traits {
		add(&d)
	}
	declared[name] = d
	return Kind[Query, Fact](name)
}

// Declared finds a kind by name. One from a newer release's bundle has no types and no traits.
func Declared(name string) Declaration {
	if d, known := declared[name]; known {
		return d
	}
	return Declaration{Name: name, timeouts: 1}
}

// Declarations lists every kind, by name.
func Declarations() (all []Declaration) {
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		all = append(all, declared[name])
	}
	return all
}
