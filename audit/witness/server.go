package witness

import (
	"crypto"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/go-json-experiment/json"

	"postern/audit"
)

// The protocol has two requests. Neither needs a password: only lines that a
// trusted key signed are taken, and the answers are signed.
//
//	GET  /v1/checkpoints?nonce=HEX   a listing
//	POST /v1/logs/ID?offset=N        the log from there on; gives a Checkpoint,
//	                                 422 with a Refusal, or 409 if N is stale
const (
	listPath = "/v1/checkpoints"
	logsPath = "/v1/logs/"
)

// listing is all that a witness holds. Its signature covers the asker's nonce,
// so that nobody in between can drop a checkpoint or replay an older listing.
type listing struct {
	Checkpoints []Checkpoint    `json:"checkpoints"`
	Witness     audit.PublicKey `json:"witness"`
	Signature   []byte          `json:"sig"`
}

func (l *listing) message(nonce audit.Hash) []byte {
	sum := sha256.New()
	for _, c := range l.Checkpoints {
		sum.Write(c.message())
	}
	return fmt.Appendf(nil, "postern checkpoints 1\n%s\n%x\n", nonce, sum.Sum(nil))
}

// Handler serves the witness, and tells refused of each refusal.
func (w *Witness) Handler(refused func(*Refusal)) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+listPath, w.serveListing)
	mux.HandleFunc("POST "+logsPath+"{id}", func(out http.ResponseWriter, in *http.Request) {
		id := in.PathValue("id")
		offset, err := strconv.ParseInt(in.URL.Query().Get("offset"), 10, 64)
		if err != nil || !audit.ValidID(id) {
			http.Error(out, "want a log's id and an offset", http.StatusBadRequest)
			return
		}
		checkpoint, err := w.Extend(in.Context(), id, offset, http.MaxBytesReader(out, in.Body, maxPiece))
		switch refusal, isRefusal := errors.AsType[*Refusal](err); {
		case isRefusal:
			refused(refusal)
			reply(out, http.StatusUnprocessableEntity, refusal)
		case errors.Is(err, errStale):
			http.Error(out, err.Error(), http.StatusConflict)
		case err != nil:
			http.Error(out, err.Error(), http.StatusInternalServerError)
		default:
			reply(out, http.StatusOK, &checkpoint)
		}
	})
	return mux
}

func (w *Witness) serveListing(out http.ResponseWriter, in *http.Request) {
	nonce, err := audit.ParseHash(in.URL.Query().Get("nonce"))
	if err != nil {
		http.Error(out, "nonce: "+err.Error(), http.StatusBadRequest)
		return
	}
	all := listing{Witness: w.PublicKey()}
	if all.Checkpoints, err = w.Checkpoints(in.Context()); err == nil {
		all.Signature, err = w.key.Sign(nil, all.message(nonce), crypto.Hash(0))
	}
	if err != nil {
		http.Error(out, err.Error(), http.StatusInternalServerError)
		return
	}
	reply(out, http.StatusOK, &all)
}

func reply[T any](out http.ResponseWriter, status int, body *T) {
	out.Header().Set("Content-Type", "application/json")
	out.WriteHeader(status)
	_ = json.MarshalWrite(out, body) // The asker has gone, and will ask again.
}
