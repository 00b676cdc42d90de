package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"postern/broker/register"
	"postern/broker/remote/endpoint"
	"postern/broker/remote/oauth"
	"postern/internal/cli"
	"postern/internal/state"
	"postern/internal/termtext"
)

func newLogin() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "login (URL | NAME)",
		Short:   "Log in to a remote server with OAuth",
		Long:    "Log in to a remote server in the browser. NAME is a server in a client's config.\nserve then uses the login and refreshes it.",
		Example: "  postern login https://mcp.example.com/mcp\n  postern login tracker --scope issues:write",
		GroupID: groupServers,
		Args:    cobra.MaximumNArgs(1),
	}
	var options oauth.Options
	flags := cmd.Flags()
	url := flags.String("url", "", "the server's `URL`, instead of the argument")
	flags.StringArrayVar(&options.Scopes, "scope", nil, "also ask for `SCOPE`")
	flags.StringVar(&options.ClientID, "client-id", "", "use the application `ID` that you registered with the service")
	secret := flags.String("client-secret-env", "", "take that application's secret from the environment variable `NAME`")
	flags.Uint16Var(&options.Port, "port", 0, "have the browser return to http://127.0.0.1:`PORT`/callback")
	noBrowser := flags.Bool("no-browser", false, "only print the page to open")
	logout := flags.Bool("logout", false, "delete the stored login")
	asJSON := cli.JSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if (len(args) == 0) == (*url == "") {
			return cli.Usagef("name one server, by its URL or its name in a client's config")
		}
		if options.ClientSecret = os.Getenv(*secret); *secret != "" && (options.ClientSecret == "" || options.ClientID == "") {
			return cli.Usagef("--client-secret-env needs --client-id, and a variable that is set")
		}
		tokens, shown, err := findLogin(cmp.Or(*url, strings.Join(args, "")))
		if err != nil {
			return err
		}
		if *logout {
			if err = tokens.Forget(); errors.Is(err, fs.ErrNotExist) {
				return fmt.Errorf("there is no login to %s", shown)
			}
		} else {
			options.Visit = func(page string) {
				cli.Notef("to log in to %s, open this page:\n%s", shown, page)
				if !*noBrowser {
					openBrowser(page)
				}
			}
			ctx, cancel := context.WithTimeout(cmd.Context(), 10*time.Minute)
			defer cancel()
			err = tokens.Login(ctx, options)
		}
		switch {
		case err != nil:
		case *asJSON:
			err = cli.PrintJSON(cmd.OutOrStdout(), struct {
				Server   string `json:"server"`
				LoggedIn bool   `json:"logged_in"`
			}{shown, !*logout})
		case !*logout:
			_, err = fmt.Fprintln(cmd.OutOrStdout(), "Logged in to", termtext.Line(shown))
		}
		return err
	}
	return cmd
}

func findLogin(server string) (tokens *oauth.Tokens, shown string, err error) {
	dir, err := state.Open()
	if err != nil {
		return nil, "", err
	}
	if !strings.Contains(server, "://") {
		if server, err = register.FindURL(dir, server); err != nil {
			return nil, "", err
		}
	}
	url, err := endpoint.Parse(server)
	if err != nil {
		return nil, "", cli.Usagef("%w", err)
	}
	return oauth.NewTokens(dir, url, endpoint.NewClient()), endpoint.Show(server), nil
}

// openBrowser is a convenience: the page is printed too.
func openBrowser(page string) {
	argv := strings.Fields(os.Getenv("BROWSER"))
	switch {
	case len(argv) > 0:
	case runtime.GOOS == "darwin":
		argv = []string{"open"}
	case runtime.GOOS == "windows":
		argv = []string{"rundll32", "url.dll,FileProtocolHandler"}
	default:
		argv = []string{"xdg-open"}
	}
	_ = exec.Command(argv[0], append(argv[1:], page)...).Start()
}
