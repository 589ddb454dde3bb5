package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/floorcast/floorcast/internal/api"
)

// asking makes cmd a command that gets one reply from the service, and prints it as JSON or through show.
func asking[Reply proto.Message](cmd *cobra.Command, ask func(context.Context, rpcClient, []string) (Reply, error), show func(io.Writer, Reply)) *cobra.Command {
	var remote client
	remote.bind(cmd)
	format := cmd.Flags().String("format", "table", "the output `format`: table or json")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := requireChoice("format", *format, "table", "json"); err != nil {
			return err
		}
		return remote.call(cmd, func(ctx context.Context, rpc rpcClient) error {
			reply, err := ask(ctx, rpc, args)
			if err != nil {
				return err
			}
			if *format == "json" {
				return printMessage(cmd.OutOrStdout(), reply)
			}
			var text strings.Builder
			show(&text, reply)
			_, err = io.WriteString(cmd.OutOrStdout(), text.String())
			return err
		})
	}
	return cmd
}

func printMessage(w io.Writer, message proto.Message) error {
	data, err := api.JSON.Marshal(message)
	if err != nil {
		return err
	}
	encoder := json.NewEncoder(w) // protojson varies its own spacing on purpose
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(json.RawMessage(data))
}

// enumWord turns HEALTH_OK into ok.
func enumWord(value fmt.Stringer) string {
	name := value.String()
	return strings.ToLower(name[strings.LastIndexByte(name, '_')+1:])
}

func countText(n *int32) string {
	if n == nil {
		return ""
	}
	return strconv.Itoa(int(*n))
}

func momentText(t *timestamppb.Timestamp) string { return t.AsTime().Format(time.RFC3339) }
