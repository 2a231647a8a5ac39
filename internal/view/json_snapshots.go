package view

import (
	"cmp"
	"time"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/etcdstate"
)

// SnapshotsJSON is what snapshots prints.
type SnapshotsJSON struct {
	Schema    int            `json:"schema"`
	Snapshots []snapshotJSON `json:"snapshots"`
}

type snapshotJSON struct {
	Path         string         `json:"path"`
	Size         int64          `json:"size"`
	Taken        time.Time      `json:"taken"`
	Usable       bool           `json:"usable"`
	Checksum     string         `json:"checksum"`
	Database     string         `json:"database"`
	Token        facts.TokenFit `json:"token,omitempty"`
	Revision     int64          `json:"revision,omitempty"`
	Keys         int64          `json:"keys,omitempty"`
	LosesSeconds int64          `json:"loses_seconds"`
	Detail       string         `json:"detail,omitempty"`
}

// SnapshotsJSON is the list in the public format.
func (v View) SnapshotsJSON(list []etcdstate.Snapshot) SnapshotsJSON {
	return SnapshotsJSON{Schema: Schema, Snapshots: convert(list, func(s etcdstate.Snapshot) snapshotJSON {
		database := "unread"
		if s.Contents.Damage != "" {
			database = string(facts.SnapshotCorrupt)
		} else if s.Contents.Revision > 0 {
			database = string(facts.SnapshotSound)
		}
		return snapshotJSON{
			Path: s.Path, Size: s.Size, Taken: s.Modified, Usable: s.Usable(),
			Checksum: cmp.Or(string(s.State), "unread"), Database: database, Token: s.Contents.Fit,
			Revision: s.Contents.Revision, Keys: s.Contents.Keys,
			LosesSeconds: int64(s.Loses.Seconds()), Detail: cmp.Or(s.Detail, s.Contents.Damage),
		}
	})}
}
