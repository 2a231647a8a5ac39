package facts

// Questions about listening TCP sockets. They read /proc and open no connection.
var (
	Listeners   = declare[None, []Listener]("listeners", minor)
	PortHolders = declare[Service, []PortHolder]("port-holders", minor)
)

// Listener is a listening TCP socket.
type Listener struct {
	IP    string `json:"ip"`
	Port  int    `json:"port" compare:"number"`
	Inode uint64 `json:"inode"`
}

// PortHolder is the process behind a Listener.
type PortHolder struct {
	Listener
	PID  int    `json:"pid"`
	Name string `json:"name"`
	// Unit is empty for a process in a container or a login session.
	Unit string `json:"unit,omitempty"`
	// InSession is set for a process that someone started from a shell.
	InSession bool `json:"in_session,omitempty"`
	// Own is set when it is the service asked about, or its child.
	Own bool `json:"own,omitempty"`
}
