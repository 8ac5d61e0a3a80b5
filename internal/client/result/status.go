package result

import (
	"bytes"
	"strings"

	chproto "github.com/ClickHouse/ch-go/proto"
)

// HostStatus is one host's row in the answer to a statement that went through a DDL log.
type HostStatus struct {
	Host string
	Port int
	// Replica is shard|replica in a Replicated database, whose rows have other columns.
	Replica string
	Code    int
	Error   string
	// Remaining counts the hosts that had yet to finish.
	Remaining int
}

// StatusBlock returns the rows as the server would send them. In every output mode
// but throw, the status and the error of the cluster's queue are Nullable.
func StatusBlock(hosts []HostStatus, mayBeNull bool) (*Block, error) {
	var body chproto.Buffer
	var columns uint64
	put := func(name, typeName string, null bool, value func(HostStatus)) {
		columns++
		body.PutString(name)
		if null {
			body.PutString("Nullable(" + typeName + ")")
			body.PutRaw(make([]byte, len(hosts)))
		} else {
			body.PutString(typeName)
		}
		for _, h := range hosts {
			value(h)
		}
	}
	if len(hosts) > 0 && hosts[0].Replica != "" {
		put("shard", "String", false, func(h HostStatus) { shard, _, _ := strings.Cut(h.Replica, "|"); body.PutString(shard) })
		put("replica", "String", false, func(h HostStatus) { _, name, _ := strings.Cut(h.Replica, "|"); body.PutString(name) })
		put("status", "Enum8('OK' = 0, 'IN_PROGRESS' = 1, 'QUEUED' = 2, 'UNFINISHED' = 3)", false, func(HostStatus) { body.PutInt8(0) })
	} else {
		put("host", "String", false, func(h HostStatus) { body.PutString(h.Host) })
		put("port", "UInt16", false, func(h HostStatus) { body.PutUInt16(uint16(h.Port)) })
		put("status", "Int64", mayBeNull, func(h HostStatus) { body.PutInt64(int64(h.Code)) })
		put("error", "String", mayBeNull, func(h HostStatus) { body.PutString(h.Error) })
	}
	put("num_hosts_remaining", "UInt64", false, func(h HostStatus) { body.PutUInt64(uint64(h.Remaining)) })
	put("num_hosts_active", "UInt64", false, func(HostStatus) { body.PutUInt64(0) })

	var block chproto.Buffer
	chproto.BlockInfo{}.Encode(&block)
	block.PutUVarInt(columns)
	block.PutUVarInt(uint64(len(hosts)))
	block.PutRaw(body.Buf)
	return ReadBlock(chproto.NewReader(bytes.NewReader(block.Buf)), 0)
}
