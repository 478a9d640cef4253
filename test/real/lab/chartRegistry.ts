import { createHash } from 'node:crypto';
import { createServer } from 'node:http';
import { listen } from '../../../src/simulator/http/listen';

interface PackagedChart {
  repository: string;
  name: string;
  version: string;
  archive: Buffer;
}

const MANIFEST = 'application/vnd.oci.image.manifest.v1+json';

function descriptor(mediaType: string, content: Buffer) {
  const digest = `sha256:${createHash('sha256').update(content).digest('hex')}`;
  return { mediaType, digest, size: content.length };
}

/** An OCI registry on loopback with one chart, which it serves only to `login` (user:password). */
export function startChartRegistry(
  { repository, name, version, archive }: PackagedChart,
  login: string,
) {
  const metadata = Buffer.from(JSON.stringify({ apiVersion: 'v2', name, version }));
  const config = descriptor('application/vnd.cncf.helm.config.v1+json', metadata);
  const layer = descriptor('application/vnd.cncf.helm.chart.content.v1.tar+gzip', archive);
  const manifest = Buffer.from(
    JSON.stringify({ schemaVersion: 2, mediaType: MANIFEST, config, layers: [layer] }),
  );
  const files = new Map([
    ['tags/list', Buffer.from(JSON.stringify({ name: repository, tags: [version] }))],
    [`manifests/${version}`, manifest],
    [`manifests/${descriptor(MANIFEST, manifest).digest}`, manifest],
    [`blobs/${config.digest}`, metadata],
    [`blobs/${layer.digest}`, archive],
  ]);
  const server = createServer(({ url, headers }, response) => {
    if (headers.authorization !== `Basic ${btoa(login)}`)
      return response.writeHead(401, { 'www-authenticate': 'Basic realm="charts"' }).end();
    const content = files.get(url.replace(`/v2/${repository}/`, '').replace(/\?.*/, ''));
    if (!content) return response.writeHead(404).end();
    const type = content === manifest ? MANIFEST : 'application/octet-stream';
    const { digest, size } = descriptor(type, content);
    return response
      .writeHead(200, {
        'content-type': type,
        'content-length': size,
        'docker-content-digest': digest,
      })
      .end(content);
  });
  return listen(server, 'http', '127.0.0.1');
}
