package estimator

import (
	"cmp"
	"slices"
)

// This file counts the parts that a replica has yet to fetch. Where each replica lacks some, none shows all the rows of its shard.

// completeShards gives the fullest replica of each shard the parts that only the others have, as foreseen ones of their partitions.
func (z *sizing) completeShards() {
	for i, h := range z.holdings {
		if h == nil || h.completed || z.fullest(z.shards[i]) != i {
			continue
		}
		for other, peer := range z.holdings {
			if peer != nil && z.shards[other] == z.shards[i] {
				peer.completed = true
			}
		}
		parts := unfetched(h.store)
		h.add(parts)
		h.gained = parts != nil
	}
}

// unfetched returns the parts of a store's peers that have none of its inserts.
func unfetched(store *Store) (parts []*Part) {
	if len(store.Peers) == 0 {
		return nil
	}
	// The ranges of one partition do not overlap, so they are in order of both their ends.
	has := map[string][]blockRange{}
	take := func(p *Part) (added bool) {
		r, ok := rangeOf(p.Name)
		own := has[r.partition]
		at, _ := slices.BinarySearchFunc(own, r.min, func(o blockRange, first int64) int { return cmp.Compare(o.max, first) })
		if added = ok && (at == len(own) || own[at].min > r.max); added {
			has[r.partition] = slices.Insert(own, at, r)
		}
		return added
	}
	for _, p := range store.Parts {
		take(p)
	}
	for _, peer := range store.Peers {
		for _, p := range peer.Parts {
			if p.Rows > 0 && take(p) {
				parts = append(parts, &Part{PartitionID: p.PartitionID, Partition: p.Partition, Rows: p.Rows, Bytes: p.Bytes, Compact: true})
			}
		}
	}
	return parts
}
