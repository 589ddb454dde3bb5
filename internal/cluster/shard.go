package cluster

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"strconv"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/floorcast/floorcast/internal/boltfile"
	"github.com/floorcast/floorcast/internal/control"
	"github.com/floorcast/floorcast/schedule/target"
)

// The format of the ConfigMaps. Every write sends a whole one to etcd and to every replica, so
// they are many and compressed.
const (
	formatVersion = 1
	instanceLabel = target.KeyPrefix + "control"
	versionKey    = "version"
	entriesKey    = "entries.json.gz" // {section: {name: entry}}

	targetShards = 32
	floorShards  = 4

	maxPacked   = 1000 << 10 // Kubernetes allows 1 MiB
	maxUnpacked = 64 << 20
)

// shardOf returns the end of the name of the ConfigMap that holds an entry.
func shardOf(e control.Entry) string {
	hash := crc32.ChecksumIEEE([]byte(e.Name))
	switch e.Section {
	case control.SectionOverrides, control.SectionScoped:
		return "overrides"
	case control.SectionFloors:
		return fmt.Sprint("floors-", hash%floorShards)
	}
	return fmt.Sprint("targets-", hash%targetShards)
}

// A shard is one ConfigMap as it was last seen. It is never changed once made.
type shard struct {
	meta    metav1.ObjectMeta // without a UID if there is no such ConfigMap
	entries control.Edits
	err     error // why it can be neither read nor replaced
}

type document map[control.Section]map[string]json.RawMessage

func decodeShard(cm *v1.ConfigMap) shard {
	s := shard{meta: cm.ObjectMeta}
	version, _ := strconv.Atoi(cm.Data[versionKey])
	switch {
	case version > formatVersion:
		s.err = fmt.Errorf("ConfigMap %s/%s was %w (format %d, and this one reads format %d); upgrade floorcast",
			cm.Namespace, cm.Name, boltfile.ErrNewer, version, formatVersion)
	case version != formatVersion:
		s.err = fmt.Errorf("ConfigMap %s/%s is not floorcast's, or is %w; delete it, or choose another instance name", cm.Namespace, cm.Name, boltfile.ErrDamaged)
	default:
		var err error
		if s.entries, err = unpack(cm.BinaryData[entriesKey]); err != nil {
			s.err = s.damaged(err)
		}
	}
	return s
}

func (s shard) damaged(cause error) error {
	return fmt.Errorf("ConfigMap %s/%s is %w (%w); restore it, or delete it to go on without it", s.meta.Namespace, s.meta.Name, boltfile.ErrDamaged, cause)
}

func unpack(packed []byte) (control.Edits, error) {
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(io.LimitReader(r, maxUnpacked))
	if err != nil {
		return nil, err
	}
	var doc document
	if err := json.Unmarshal(text, &doc); err != nil {
		return nil, err
	}
	entries := control.Edits{}
	for section, named := range doc {
		for name, value := range named {
			entries[control.Entry{Section: section, Name: name}] = string(value)
		}
	}
	return entries, nil
}

// configMap returns the object that stores s. It keeps the labels and annotations of others.
func (s shard) configMap(instance string) (*v1.ConfigMap, error) {
	doc := document{}
	for e, value := range s.entries {
		if doc[e.Section] == nil {
			doc[e.Section] = map[string]json.RawMessage{}
		}
		doc[e.Section][e.Name] = json.RawMessage(value)
	}
	text, err := json.Marshal(doc)
	if err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(text) // a buffer takes everything
	_ = w.Close()
	if packed.Len() > maxPacked || len(text) > maxUnpacked {
		return nil, fmt.Errorf("%d entries do not fit in it; split the fleet among several instances", len(s.entries))
	}
	cm := &v1.ConfigMap{
		ObjectMeta: *s.meta.DeepCopy(),
		Data:       map[string]string{versionKey: strconv.Itoa(formatVersion)},
		BinaryData: map[string][]byte{entriesKey: packed.Bytes()},
	}
	if cm.UID == "" {
		cm.ResourceVersion = ""
	}
	metav1.SetMetaDataLabel(&cm.ObjectMeta, instanceLabel, instance)
	return cm, nil
}
