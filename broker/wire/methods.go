package wire

// The methods that Postern treats specially.
const (
	MethodInitialize  = "initialize"
	MethodDiscover    = "server/discover"
	MethodPing        = "ping"
	MethodList        = "tools/list"
	MethodCall        = "tools/call"
	MethodListen      = "subscriptions/listen"
	MethodElicit      = "elicitation/create"
	MethodSample      = "sampling/createMessage"
	MethodCancelled   = "notifications/cancelled"
	MethodListChanged = "notifications/tools/list_changed"
)
