FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION=dev
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
      go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /out/floorcast ./cmd/floorcast \
 && mkdir -p /out/data /out/tmp

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/floorcast /usr/local/bin/floorcast
COPY --from=build --chown=65532:65532 /out/data /var/lib/floorcast/floorcast-data
COPY --from=build --chown=65532:65532 /out/tmp /tmp
USER 65532:65532
# Commands find the service's data folder, and its socket, from here.
WORKDIR /var/lib/floorcast
ENTRYPOINT ["floorcast"]
