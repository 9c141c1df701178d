// SPDX-License-Identifier: MIT

package snowflake_test

import (
	"crypto/x509"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	snowflake "snowflake-device"
)

// Once Go has loaded the system's roots it ignores the variable, as it always does on macOS.
func TestThePackageReadsSSLCertFile(t *testing.T) {
	service := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		io.WriteString(w, `{"ids": ["7"]}`)
	}))
	defer service.Close()
	x509.SystemCertPool()
	file := filepath.Join(t.TempDir(), "ca.pem")
	block := &pem.Block{Type: "CERTIFICATE", Bytes: service.Certificate().Raw}
	same(t, os.WriteFile(file, pem.EncodeToMemory(block), 0o600) == nil, true)
	t.Setenv("SSL_CERT_FILE", file)
	g, _ := snowflake.Open(snowflake.WithDevice(service.URL), snowflake.WithTimeout(time.Hour))
	defer g.Close()
	if id, err := g.Next(); id != 7 {
		t.Error(id, err)
	}
}

func TestAFakeIDHasItsTimeWhateverTheSourceIs(t *testing.T) {
	defer snowflake.SetDefaultLayout(nil)
	seata, _ := snowflake.ParseLayout("seata")
	snowflake.SetDefaultLayout(seata)
	g, _ := snowflake.Open(snowflake.WithDevice("/nonexistent"), snowflake.WithLayout("discord"))
	restore := g.Fake(func() time.Time { return time.UnixMilli(1700000000123) })
	id, _ := g.Next()
	same(t, id.Time(), 1700000000123)
	restore()
	restore()
	same(t, snowflake.ID(0).Time(), 1588435200000)
}

func TestABadTimeoutIsNoReasonToPanic(t *testing.T) {
	defer snowflake.SetDefaultLayout(nil)
	snowflake.SetDefaultLayout(nil)
	t.Setenv("SNOWFLAKE_LAYOUT", "twitter")
	t.Setenv("SNOWFLAKE_TIMEOUT_MS", "5s")
	same(t, sample.Time(), 1700000000123)
}
