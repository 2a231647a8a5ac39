package etcdfiles

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// CheckSQLite reads only the header of k3s's other datastore. With changes still in its
// write-ahead log, the file may rightly be shorter than that says.
func CheckSQLite(file io.ReaderAt, size int64, hasLog bool) error {
	var header [100]byte
	if _, err := file.ReadAt(header[:], 0); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	pageSize, pages := int64(binary.BigEndian.Uint16(header[16:])), int64(binary.BigEndian.Uint32(header[28:]))
	if pageSize == 1 {
		pageSize = 1 << 16
	}
	countHolds := string(header[24:28]) == string(header[92:96])
	switch {
	case size == 0 && hasLog:
	case string(header[:16]) != "SQLite format 3\x00" || pageSize < sector || pageSize&(pageSize-1) != 0:
		return Damage("no SQLite header")
	case countHolds && !hasLog && pages*pageSize > size:
		return Damage(fmt.Sprintf("%d bytes, where its header counts %d", size, pages*pageSize))
	}
	return nil
}
