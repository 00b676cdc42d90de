package broker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"

	"postern/broker/wire"
)

// Catalog is all that a server tells a model before any call, as JSON text.
type Catalog struct {
	Instructions []byte // a string, or nil
	Tools        [][]byte
}

// Some servers offer a tool only to a client with the capability that it uses.
const (
	surveyCapabilities = `{"roots":{},"sampling":{},"elicitation":{}}`
	surveyClient       = `{"name":"postern","version":"1"}`
)

// Survey opens a session with a server, lists its tools and stops it. It calls
// no tool. Lines that are not protocol go to stray.
func Survey(ctx context.Context, server Upstream, stray func(line []byte)) (Catalog, error) {
	var catalog Catalog
	var err error
	done := spawn(func() {
		s := surveyor{server: server, reader: wire.NewReader(server), stray: stray}
		catalog, err = s.survey()
	})
	select {
	case <-done:
	case <-ctx.Done():
	}
	interrupted := context.Cause(ctx)
	_ = server.CloseWrite() // Stop reports what matters
	failure := server.Stop()
	<-done
	switch {
	case err != nil && interrupted != nil:
		return Catalog{}, fmt.Errorf("the server did not list its tools: %w", interrupted)
	case errors.Is(err, errNoAnswer) && failure != nil:
		return Catalog{}, failure
	}
	return catalog, err
}

var errNoAnswer = errors.New("the server ended without listing its tools")

type surveyor struct {
	server Upstream
	reader *wire.Reader
	stray  func([]byte)
	sent   int
}

func (s *surveyor) survey() (Catalog, error) {
	opening, params, err := s.open()
	if err != nil {
		return Catalog{}, err
	}
	catalog := Catalog{Instructions: opening.Instructions}
	size, pages := 0, wire.Pages{}
	for range maxPages {
		page, err := s.call(wire.MethodList, params)
		if pages.EndsAt(&page, len(catalog.Tools)) {
			return catalog, nil
		}
		if err != nil {
			return Catalog{}, err
		}
		if pages.Repeats(&page) {
			return catalog, nil
		}
		for definition := range wire.Elements(page.Tools) {
			if catalog.Tools = append(catalog.Tools, definition); len(catalog.Tools) > maxTools {
				break
			}
		}
		if size += len(page.Frame); len(catalog.Tools) > maxTools || size > wire.MaxFrame {
			break
		}
		if page.NextCursor == nil {
			return catalog, nil
		}
		params = wire.Set(params, "cursor", page.NextCursor)
	}
	return Catalog{}, fmt.Errorf("the server's list is past the limit of %d tools, %d pages or 64 MiB", maxTools, maxPages)
}

// open tries the handshake first: a stateless server refuses it at once, where
// an older one may meet server/discover with silence. It returns the params
// that later requests need.
func (s *surveyor) open() (opening wire.Message, params []byte, err error) {
	opening, err = s.call(wire.MethodInitialize,
		[]byte(`{"protocolVersion":"2025-11-25","capabilities":`+surveyCapabilities+`,"clientInfo":`+surveyClient+`}`))
	if err == nil {
		return opening, []byte("{}"), s.write(wire.NewRequest(nil, "notifications/initialized", nil))
	}
	if opening.Error == nil {
		return opening, nil, err
	}
	params = statelessParams("2026-07-28", surveyCapabilities)
	if discovered, discoverErr := s.call(wire.MethodDiscover, params); discoverErr == nil {
		return discovered, params, nil
	}
	return opening, nil, err
}

// call returns the reply to one request, and an error too if the reply is one.
func (s *surveyor) call(method string, params []byte) (reply wire.Message, err error) {
	s.sent++
	id := []byte(strconv.Itoa(s.sent))
	for err = s.write(wire.NewRequest(id, method, params)); err == nil && reply.Kind == 0; {
		lines, readErr := s.reader.Read()
		if readErr != nil {
			return reply, errNoAnswer
		}
		for i := 0; i < len(lines) && err == nil; i++ {
			err = s.take(lines[i], id, &reply)
		}
	}
	if err == nil && reply.Error != nil {
		err = fmt.Errorf("the server answered %s with an error: %.500s", method, wire.String(wire.Get(reply.Error, "message")))
	}
	return reply, err
}

// take handles one line, and stores it in reply if it answers id.
func (s *surveyor) take(line wire.Line, id []byte, reply *wire.Message) error {
	if line.TooLarge != nil {
		return wire.ErrTooLarge
	}
	message, err := wire.Parse(bytes.Clone(line.Frame))
	switch {
	case err != nil && answers(wire.Stubs(line.Frame)[0], id):
		return fmt.Errorf("the server's reply was refused: %w", err)
	case err != nil:
		s.stray(line.Frame)
	case message.Kind == wire.Reply && wire.KeyOf(message.ID) == wire.KeyOf(id):
		*reply = message
	case message.Kind != wire.Request:
	case message.Method == wire.MethodPing:
		return s.write(wire.NewResult(message.ID, []byte("{}")))
	case message.Method == "roots/list":
		return s.write(wire.NewResult(message.ID, []byte(`{"roots":[]}`)))
	default:
		return s.write(wire.NewError(message.ID, wire.CodeMethodNotFound, "Postern is only listing tools"))
	}
	return nil
}

// answers is false for the reply that a careless server gives to a notification.
func answers(stub wire.Stub, id []byte) bool {
	return stub.Kind == wire.Reply && wire.KeyOf(stub.ID) == wire.KeyOf(id)
}

func (s *surveyor) write(frame []byte) error {
	if _, err := s.server.Write(frame); err != nil {
		return errNoAnswer
	}
	return nil
}
