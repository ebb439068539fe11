package fetch

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
)

// failure is an error in our own words, which hold no secret.
type failure string

func (f failure) Error() string { return string(f) }

const (
	errWrongHash     failure = "the contents do not have the hash that verification.hash gives"
	errTotalTimeout  failure = "it takes longer than ignition.timeouts.http_total allows"
	errHeaderTimeout failure = "the server does not answer in time"
	errSilence       failure = "the server has stopped sending"
	errClosed        failure = "the connection was closed before the end"
	errRedirects     failure = "the redirects do not end"
	errNotHTTP       failure = "a header, a redirect or the answer is not valid HTTP"
)

// statusError is a response that has no contents for us. The sender's own words for the status are left out.
type statusError struct {
	sender string
	status int
}

func (e statusError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("%s answers %d %s", e.sender, e.status, http.StatusText(e.status)))
}

// isPermanent reports whether another attempt would fail in the same way.
func isPermanent(err error) bool {
	if refusal, isRefusal := errors.AsType[statusError](err); isRefusal {
		return refusal.status < http.StatusInternalServerError
	}
	_, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return isUntrusted || errors.Is(err, errRedirects) || errors.Is(err, http.ErrSchemeMismatch)
}

// withoutSecrets returns what may be shown of a request's error.
//
// The errors of net/http quote URLs, redirects and what a server has sent. So only those kinds pass that are known to
// name no more than a host.
func withoutSecrets(ctx context.Context, err error) error {
	if cause := context.Cause(ctx); cause != nil {
		return cause
	}
	if own, isOwn := errors.AsType[failure](err); isOwn {
		return own
	}
	if refusal, isRefusal := errors.AsType[statusError](err); isRefusal {
		return refusal
	}
	if untrusted, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err); isUntrusted {
		return untrusted
	}
	if connection, isConnection := errors.AsType[*net.OpError](err); isConnection {
		return connection
	}
	timeout, isNetError := errors.AsType[net.Error](err)
	switch {
	case isNetError && timeout.Timeout():
		return errHeaderTimeout
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errClosed
	case errors.Is(err, http.ErrSchemeMismatch):
		return http.ErrSchemeMismatch
	}
	return errNotHTTP
}
