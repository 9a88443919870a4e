// A plain net/http sender, with no storage, pacing or retries: plain URL CA_FILE BODY_FILE COUNT IN_FLIGHT
package main

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net/http"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(must(os.ReadFile(os.Args[2])))
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}}
	body := must(os.ReadFile(os.Args[3]))
	var left atomic.Int64
	left.Store(int64(must(strconv.Atoi(os.Args[4]))))
	var senders sync.WaitGroup
	for i := must(strconv.Atoi(os.Args[5])); i > 0; i-- {
		senders.Add(1)
		go func() {
			defer senders.Done()
			for left.Add(-1) >= 0 {
				request := must(http.NewRequest("POST", os.Args[1], bytes.NewReader(body)))
				request.Header.Set("Authorization", "Bearer anonymous")
				request.Header.Set("Content-Type", "application/json")
				response := must(client.Do(request))
				must(io.Copy(io.Discard, response.Body))
				response.Body.Close()
			}
		}()
	}
	senders.Wait()
}
