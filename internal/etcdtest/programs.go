// Package etcdtest runs real etcd members for a stand-in node, with TLS, on its loopback address.
//
// etcd and etcdutl are embedded in the test binary, which starts itself again to be one of them:
// a member on damaged files panics, and must take only its own process with it.
package etcdtest

import (
	"os"

	"github.com/spf13/cobra"
	"go.etcd.io/etcd/etcdutl/v3/etcdutl"
	"go.etcd.io/etcd/server/v3/etcdmain"
	"go.etcd.io/etcd/server/v3/storage/wal"
)

const programVariable = "WIZARD_TEST_PROGRAM"

// programsHandled is set once this binary is known to act as etcd when it is started as one.
var programsHandled bool

// BeProgram is called first in TestMain. It returns only in the process that runs the tests.
func BeProgram() {
	wal.SegmentSizeBytes = 1 << 20 // or each member would set 128 MB aside
	switch os.Getenv(programVariable) {
	case "etcd":
		etcdmain.Main(os.Args)
	case "etcdutl":
		root := new(cobra.Command)
		root.AddCommand(etcdutl.NewSnapshotCommand(), etcdutl.NewVersionCommand())
		if root.Execute() != nil {
			os.Exit(1)
		}
	default:
		programsHandled = true
		return
	}
	os.Exit(0)
}
