package remote

import (
	"net/http"
	"strings"
	"testing"

	"postern/broker/wire"
)

func TestUserInTheURLIsSentUnlessAHeaderSaysOtherwise(t *testing.T) {
	for want, headers := range map[string][]string{"Basic dTpw": nil, "Bearer t": {"Authorization: Bearer t"}} {
		f := newFake(t, func(w http.ResponseWriter, r *http.Request, m wire.Message) {
			answer(w, m, string(wire.Quote(r.Header.Get("Authorization"))))
		})
		p := dial(t, Config{URL: strings.Replace(f.URL, "//", "//u:p@", 1), Headers: headers})
		p.say(initialize, initialized, toolCall(1))
		p.expect(`"init"`)
		p.expect(want)
	}
}
