FROM golang:1.26-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X ddlgate/internal/cli.version=$VERSION" -o /out/ ./cmd/ddlgate

# --since needs git, and GitLab's runner a shell. A mounted checkout belongs to another user.
FROM alpine:3.22
RUN apk add --no-cache ca-certificates git tzdata && git config --system --add safe.directory '*'
COPY --from=build /out/ddlgate /usr/local/bin/
USER 65534:65534
WORKDIR /src
ENTRYPOINT ["ddlgate"]
