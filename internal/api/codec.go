package api

import (
	"bytes"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

// JSON is how the API writes messages. It spells out zeros, since a script must be able to tell
// a floor of 0 from no floor.
var JSON = protojson.MarshalOptions{EmitDefaultValues: true}

// A jsonCodec, named by its content type, writes [JSON]. Unlike Connect's own it refuses unknown
// fields, so that a misspelt one is not taken for an absent one.
type jsonCodec string

func (c jsonCodec) Name() string { return string(c) }

func (jsonCodec) Marshal(message any) ([]byte, error) { return JSON.Marshal(message.(proto.Message)) }

func (jsonCodec) Unmarshal(data []byte, message any) error {
	if len(bytes.TrimSpace(data)) == 0 {
		return nil
	}
	return protojson.Unmarshal(data, message.(proto.Message))
}
