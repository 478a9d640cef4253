import { createPrivateKey, KeyObject, randomBytes, webcrypto } from 'node:crypto';
import { isIP } from 'node:net';
import * as x509 from '@peculiar/x509';

/** A certificate and its private key in PEM, under the option names that `node:tls` uses. */
export interface Certificate {
  cert: string;
  key: string;
}

export interface CertificateAuthority extends Certificate {
  /** `names` are the DNS names and IP addresses that the certificate is valid for. */
  issueServer(subject: string, names: string[], validityMs?: number): Promise<Certificate>;
  issueClient(subject: string, validityMs?: number): Promise<Certificate>;
}

const algorithm = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
export const dayMs = 24 * 60 * 60 * 1000;
export const yearMs = 365 * dayMs;
const backdatingMs = 5 * 60 * 1000;

function generateKeys(): Promise<webcrypto.CryptoKeyPair> {
  return webcrypto.subtle.generateKey(algorithm, true, ['sign', 'verify']);
}

function serialAndValidity(validityMs: number): {
  serialNumber: string;
  notBefore: Date;
  notAfter: Date;
} {
  return {
    serialNumber: `01${randomBytes(8).toString('hex')}`,
    notBefore: new Date(Date.now() - backdatingMs),
    notAfter: new Date(Date.now() + validityMs),
  };
}

function toPem(certificate: x509.X509Certificate, keys: webcrypto.CryptoKeyPair): Certificate {
  const key = KeyObject.from(keys.privateKey).export({ type: 'pkcs8', format: 'pem' });
  return { cert: `${certificate.toString('pem')}\n`, key: key.toString() };
}

/** Subjects are distinguished names, such as `CN=admin, O=system:masters`. */
export async function createAuthority(subject: string): Promise<CertificateAuthority> {
  const authorityKeys = await generateKeys();
  const authority = await x509.X509CertificateGenerator.createSelfSigned({
    ...serialAndValidity(10 * yearMs),
    name: subject,
    keys: authorityKeys,
    signingAlgorithm: algorithm,
    extensions: [
      new x509.BasicConstraintsExtension(true, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
      await x509.SubjectKeyIdentifierExtension.create(authorityKeys.publicKey),
    ],
  });
  return loadAuthority(toPem(authority, authorityKeys));
}

function signingKeyOf(key: string): Promise<webcrypto.CryptoKey> {
  const der = createPrivateKey(key).export({ type: 'pkcs8', format: 'der' });
  return webcrypto.subtle.importKey('pkcs8', der, algorithm, false, ['sign']);
}

/** Reissues a certificate for the same key, with its validity period shifted by `shiftMs`. */
export async function reissue(
  authority: Certificate,
  pem: string,
  shiftMs: number,
): Promise<string> {
  const old = new x509.X509Certificate(pem);
  const shifted = await x509.X509CertificateGenerator.create({
    serialNumber: old.serialNumber,
    notBefore: new Date(old.notBefore.getTime() + shiftMs),
    notAfter: new Date(old.notAfter.getTime() + shiftMs),
    subject: old.subject,
    issuer: old.issuer,
    publicKey: old.publicKey,
    extensions: old.extensions,
    signingKey: await signingKeyOf(authority.key),
    signingAlgorithm: algorithm,
  });
  return `${shifted.toString('pem')}\n`;
}

/** Loads an authority that `createAuthority` created, from its certificate and key. */
export async function loadAuthority({ cert, key }: Certificate): Promise<CertificateAuthority> {
  const authority = new x509.X509Certificate(cert);
  const signingKey = await signingKeyOf(key);

  async function issue(
    leafSubject: string,
    validityMs: number,
    extensions: x509.Extension[],
  ): Promise<Certificate> {
    const keys = await generateKeys();
    const leaf = await x509.X509CertificateGenerator.create({
      ...serialAndValidity(validityMs),
      subject: leafSubject,
      issuer: authority.subject,
      publicKey: keys.publicKey,
      signingKey,
      signingAlgorithm: algorithm,
      extensions: [
        new x509.BasicConstraintsExtension(false),
        new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
        await x509.AuthorityKeyIdentifierExtension.create(authority.publicKey),
        ...extensions,
      ],
    });
    return toPem(leaf, keys);
  }

  return {
    cert,
    key,
    issueServer: (leafSubject, names, validityMs = 2 * yearMs) =>
      issue(leafSubject, validityMs, [
        new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
        new x509.SubjectAlternativeNameExtension(
          names.map((value) => ({ type: isIP(value) ? 'ip' : 'dns', value })),
        ),
      ]),
    issueClient: (leafSubject, validityMs = yearMs) =>
      issue(leafSubject, validityMs, [
        new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.clientAuth]),
      ]),
  };
}
