package chtest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"path/filepath"
	"time"
)

// Authority is a private certificate authority. Its files are in PEM.
type Authority struct {
	// CAFile holds the certificate that clients must trust.
	CAFile string
	// ClientCertFile and ClientKeyFile are an identity that it has signed.
	ClientCertFile, ClientKeyFile string
	// Pool holds the certificate of CAFile.
	Pool *x509.CertPool

	server tls.Certificate
}

// NewAuthority makes an authority whose files last until the test ends.
func NewAuthority(t T) *Authority {
	t.Helper()
	w, err := newWorkspace()
	must(t, err)
	t.Cleanup(w.close)

	ca := issue(t, &x509.Certificate{
		Subject: pkix.Name{CommonName: "test authority"},
		IsCA:    true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil)
	server := issue(t, &x509.Certificate{
		Subject:  pkix.Name{CommonName: "localhost"},
		DNSNames: []string{"localhost"}, IPAddresses: []net.IP{net.ParseIP(loopback)},
	}, &ca)
	client := issue(t, &x509.Certificate{Subject: pkix.Name{CommonName: "default"}}, &ca)
	clientKey, err := x509.MarshalPKCS8PrivateKey(client.PrivateKey)
	must(t, err)
	must(t, writeFiles(w.dir, map[string]string{
		"ca.pem":         encodePEM("CERTIFICATE", ca.Leaf.Raw),
		"client.pem":     encodePEM("CERTIFICATE", client.Leaf.Raw),
		"client-key.pem": encodePEM("PRIVATE KEY", clientKey),
	}))

	pool := x509.NewCertPool()
	pool.AddCert(ca.Leaf)
	return &Authority{
		CAFile:         filepath.Join(w.dir, "ca.pem"),
		ClientCertFile: filepath.Join(w.dir, "client.pem"),
		ClientKeyFile:  filepath.Join(w.dir, "client-key.pem"),
		Pool:           pool, server: server,
	}
}

// NewProxy puts TLS in front of plain ports, since libchdb serves no secure
// ones. Its certificate is for localhost and 127.0.0.1.
func (a *Authority) NewProxy(t T, backends ...string) *Proxy {
	t.Helper()
	return newProxy(t, &tls.Config{Certificates: []tls.Certificate{a.server}}, backends)
}

// NewMutualProxy is like [Authority.NewProxy], and demands a client certificate.
func (a *Authority) NewMutualProxy(t T, backends ...string) *Proxy {
	t.Helper()
	return newProxy(t, &tls.Config{
		Certificates: []tls.Certificate{a.server}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: a.Pool,
	}, backends)
}

// issue makes a key and its certificate, self-signed if there is no issuer.
func issue(t T, template *x509.Certificate, issuer *tls.Certificate) tls.Certificate {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	must(t, err)
	leaf, err := x509.ParseCertificate(der)
	must(t, err)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}
}

func encodePEM(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}
