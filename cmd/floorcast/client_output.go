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
	"github.com/floorcast/floorcast/internal/config"
	"github.com/floorcast/floorcast/internal/prose"
)

// asking makes cmd a command that gets one reply from the service, and prints it as JSON or through show.
func asking[Reply proto.Message](cmd *cobra.Command, ask func(context.Context, rpcClient, []string) (Reply, error), show func(io.Writer, Reply)) *cobra.Command {
	var remote client
	remote.bind(cmd)
	format := cmd.Flags().String("format", "table", "print a `table` or json")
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

// printLine writes one line, in which no text from the service can steer the terminal.
func printLine(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, prose.Printable(fmt.Sprintf(format, args...)))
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

// momentInto parses a time with its zone, or a duration before now.
func momentInto(t **timestamppb.Timestamp) func(string) error {
	return func(text string) error {
		if ago, err := config.ParseDuration(text); err == nil {
			*t = timestamppb.New(time.Now().Add(-ago.Abs()))
			return nil
		}
		at, err := parseMoment(text)
		if err != nil {
			return fmt.Errorf("%w, or how long ago, as in 90m", err)
		}
		*t = timestamppb.New(at)
		return nil
	}
}

// parseMoment takes no time without a zone, since the reader's and the service's often differ.
func parseMoment(text string) (time.Time, error) {
	const toTheMinute = "2006-01-02T15:04Z07:00"
	for _, layout := range []string{time.RFC3339, toTheMinute} {
		if at, err := time.Parse(layout, text); err == nil {
			return at, nil
		}
	}
	return time.Time{}, fmt.Errorf("give a time with its zone, as in %s", time.Now().UTC().Format(toTheMinute))
}

// workloadArg is the optional name of a workload.
func workloadArg(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return args[0]
}
