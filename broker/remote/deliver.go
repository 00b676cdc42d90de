package remote

import (
	"bytes"
	"errors"

	"postern/broker/wire"
)

// deliver passes on what the server sent as one message or batch. It may
// overwrite body. An error means that no client would be shown it.
func (s *session) deliver(body []byte) error {
	body = wire.OneLine(body)
	if !wire.IsBatch(body) {
		return s.deliverFrame(append(body, '\n'))
	}
	members, err := wire.Split(body)
	for _, member := range members {
		err = errors.Join(err, s.deliverFrame(append(bytes.Clone(member), '\n')))
	}
	return err
}

func (s *session) deliverFrame(frame []byte) error {
	c := s.conn
	message, err := wire.Parse(frame)
	if err != nil {
		return err
	}
	var k *call
	if message.Kind == wire.Reply {
		k = c.lookUp(wire.KeyOf(message.ID))
	}
	if message.Method == "notifications/progress" && s.onStream {
		c.noteProgress(wire.KeyOf(wire.Get(message.Params, "progressToken")))
	}
	switch {
	case k == nil:
		c.emit(frame)
		return nil
	case k.Method == wire.MethodInitialize:
		s.setVersion(wire.String(wire.Get(message.Result, "protocolVersion")))
	case k.Method == wire.MethodList && k.Version != "":
		message.Frame = c.learnParams(message)
	}
	c.settle(k, message)
	return nil
}

// noteProgress is the sign of life of a call that has no stream of its own.
func (c *Conn) noteProgress(token wire.Key) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, k := range c.pending {
		if token != "" && wire.KeyOf(wire.Get(k.Meta, "progressToken")) == token {
			k.heard()
		}
	}
}
