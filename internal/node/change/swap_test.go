package change

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"k8s-wizard/internal/node"
	"k8s-wizard/internal/plan"
)

// Whichever rename a crash came after, either directory can be made the live one, and the other is kept.
func TestASwapEndsFromWhereverItStopped(t *testing.T) {
	swap := plan.Swap{Live: "/etcd/member", Spare: "/work/member"}
	live, spare, between := swap.Live, swap.Spare, passing(swap)
	for _, places := range [][]string{{live, spare}, {between, spare}, {between, live}, {spare, live}, {live}, {spare}} {
		for wanted := range 2 {
			for _, noExchange := range []bool{false, true} {
				t.Run(fmt.Sprint(places, wanted, noExchange), func(t *testing.T) {
					m := Machine{Host: &node.Host{Root: t.TempDir()}, NoExchange: noExchange}
					inodes := make([]uint64, 2)
					for _, dir := range slices.Concat([]string{"/proc/self", filepath.Dir(live)}, places) {
						if err := os.MkdirAll(m.Path(dir), 0o700); err != nil {
							t.Fatal(err)
						}
					}
					for i, place := range places {
						inodes[i] = m.Inode(place)
					}
					if err := os.WriteFile(m.Path("/proc/self/mounts"), nil, 0o600); err != nil {
						t.Fatal(err)
					}
					if err := m.Swap(swap, inodes[wanted]); err != nil || m.Inode(live) != inodes[wanted] || m.Inode(spare) != inodes[1-wanted] || m.Inode(between) != 0 {
						t.Errorf("%v: live %d, spare %d, of %v", err, m.Inode(live), m.Inode(spare), inodes)
					}
				})
			}
		}
	}
}
