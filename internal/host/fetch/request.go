package fetch

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
)

// The pause between attempts doubles, as in Ignition.
const (
	firstPause   = 200 * time.Millisecond
	longestPause = 5 * time.Second
)

// Ignition has none of these limits, but apply holds a lock, and someone waits for it.
const (
	// retryPeriod is how long attempts are begun, if the config has no http_total.
	retryPeriod = 15 * time.Second
	// longestSilence is how long a server may send nothing, unless http_response_headers allows more.
	longestSilence = 2 * time.Minute
	mostRedirects  = 20
)

// get requests a URL, and hands the body of a good response to use.
//
// As in Ignition, a failed connection and a status from 500 on lead to another attempt, and a failure within the body
// does not. The error is that of the last attempt.
func (c *client) get(address *url.URL, headers []ignition.Header, use func(body io.Reader) error) error {
	ctx := context.Background()
	period := retryPeriod
	if c.totalTimeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, c.totalTimeout, errTotalTimeout)
		defer cancel()
		period = c.totalTimeout
	}
	deadline := time.Now().Add(period)
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		isTemporary, err := c.attempt(ctx, address, headers, use)
		if !isTemporary || time.Until(deadline) <= pause {
			return err
		}
		time.Sleep(pause)
	}
}

// attempt makes one request. isTemporary says that the cause of its failure may be gone at the next attempt.
func (c *client) attempt(
	ctx context.Context, address *url.URL, headers []ignition.Header, use func(io.Reader) error,
) (isTemporary bool, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	patience := max(longestSilence, c.transport.ResponseHeaderTimeout)
	watchdog := time.AfterFunc(patience, func() { cancel(errSilence) })
	defer watchdog.Stop()

	request := &http.Request{Method: http.MethodGet, URL: address, Header: withDefaults(headers)}
	response, err := (&http.Client{Transport: c.transport, CheckRedirect: checkRedirect}).Do(request.WithContext(ctx))
	if err == nil {
		defer func() { _ = response.Body.Close() }()
		if status := response.StatusCode; status != http.StatusOK && status != http.StatusNoContent {
			err = statusError{"the server", status}
		}
	}
	if err != nil {
		return !isPermanent(err), withoutSecrets(ctx, err)
	}
	return false, use(readerFunc(func(buffer []byte) (int, error) {
		watchdog.Reset(patience)
		count, err := response.Body.Read(buffer)
		if err != nil && err != io.EOF { //nolint:errorlint // A reader returns io.EOF itself.
			err = withoutSecrets(ctx, err)
		}
		return count, err
	}))
}

type readerFunc func([]byte) (int, error)

func (read readerFunc) Read(buffer []byte) (int, error) { return read(buffer) }

// withDefaults returns the headers that Ignition sends. A server may choose a child's version by Accept.
func withDefaults(headers []ignition.Header) http.Header {
	all := http.Header{
		"User-Agent":      {"fcos-prep"},
		"Accept":          {"application/vnd.coreos.ignition+json;version=3.6.0, */*;q=0.1"},
		"Accept-Encoding": {"identity"},
	}
	for _, header := range headers {
		all.Set(header.Name, header.Value)
	}
	return all
}

// checkRedirect drops all headers, as Ignition does even for the same host.
func checkRedirect(request *http.Request, earlier []*http.Request) error {
	if len(earlier) > mostRedirects {
		return errRedirects
	}
	request.Header = http.Header{}
	return nil
}
