// Each write to Proxmox opens a TLS connection. Some systems prefer P-384, which is much slower.
import tls from 'node:tls';

tls.DEFAULT_ECDH_CURVE = 'X25519:P-256';
