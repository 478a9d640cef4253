import { once } from 'node:events';
import { createReadStream, existsSync, readFileSync, statSync } from 'node:fs';
import http from 'node:http';
import type { AddressInfo } from 'node:net';
import { join, normalize } from 'node:path';
import { folderOf } from './cache';
import { GATEWAY } from './sandbox';

export interface Mirror {
  /** The value of a spec's `mirrors` key. */
  settings: { aptProxy: string; downloads: string; registries: Record<string, string> };
  /** The requested URLs that the mirror does not have. */
  misses: string[];
  /** Adds the newer packages from recipes/archive.sh to the mirrored Debian archive. */
  publishUpdates(): void;
  close(): void;
}

interface Found {
  file: string;
  headers?: Record<string, string>;
}

const REGISTRIES = ['registry.k8s.io', 'docker.io', 'ghcr.io'];

function findFile(folders: string[], path: string): Found | undefined {
  const inside = normalize(`/${decodeURIComponent(path)}`);
  const files = folders.map((folder) => join(folder, inside));
  const file = files.find((one) => existsSync(one) && statSync(one).isFile());
  return file ? { file } : undefined;
}

/** The pull side of the OCI distribution API. containerd names the original registry in `ns`. */
function findInRegistry(url: URL): Found | undefined {
  const [, name, kind, reference] =
    /^\/v2\/(.+)\/(manifests|blobs)\/(.+)$/.exec(url.pathname) ?? [];
  const images = [folderOf('images'), folderOf('older')];
  const tags = `registries/${url.searchParams.get('ns')}/${name}/manifests`;
  let digest = reference;
  if (!reference?.startsWith('sha256:')) {
    const tag = findFile(images, `${tags}/${reference}`) ?? findFile(images, `${tags}/any`);
    if (!tag) return undefined;
    digest = readFileSync(tag.file, 'utf8').trim();
  }
  const blob = findFile(images, `blobs/${digest}`);
  const type = kind === 'manifests' ? 'vnd.oci.image.manifest.v1+json' : 'octet-stream';
  const headers = { 'content-type': `application/${type}`, 'docker-content-digest': digest };
  return blob && { ...blob, headers };
}

/**
 * Serves prebuilt files on the lab's gateway, and fetches nothing.
 * `extraFolders` hold further downloads, as HOST/PATH.
 */
export async function startMirror(extraFolders: string[]): Promise<Mirror> {
  const archive = [join(folderOf('archive'), 'web')];
  const downloadFolders = [
    join(folderOf('kubernetes'), 'web'),
    join(folderOf('older'), 'web'),
    join(folderOf('kine'), 'web'),
    ...extraFolders,
  ];
  const misses: string[] = [];

  function serve(find: (url: URL) => Found | undefined): http.RequestListener {
    return (request, response) => {
      const url = new URL(request.url, `http://${request.headers.host}`);
      const found = find(url);
      if (!found) {
        misses.push(url.href);
        response.writeHead(404, { 'content-length': 0 }).end();
        return;
      }
      response.writeHead(200, { ...found.headers, 'content-length': statSync(found.file).size });
      if (request.method === 'HEAD') response.end();
      else createReadStream(found.file).pipe(response);
    };
  }

  const findDownload = (url: URL) => findFile(downloadFolders, url.pathname);
  const findInArchive = (url: URL) => findFile(archive, url.host + url.pathname);
  const downloads = http.createServer(serve(findDownload));
  const registry = http.createServer(serve(findInRegistry));
  // Like a caching proxy, this refuses CONNECT. apt also uses it for the mirrored repositories.
  const aptProxy = http.createServer(
    serve((url) => (url.hostname === GATEWAY ? findDownload(url) : findInArchive(url))),
  );

  async function listen(server: http.Server): Promise<string> {
    await once(server.listen(0, GATEWAY), 'listening');
    return `http://${GATEWAY}:${(server.address() as AddressInfo).port}`;
  }

  const registryUrl = await listen(registry);
  return {
    settings: {
      aptProxy: await listen(aptProxy),
      downloads: await listen(downloads),
      registries: Object.fromEntries(REGISTRIES.map((name) => [name, registryUrl])),
    },
    misses,
    publishUpdates: () => void archive.unshift(join(folderOf('archive'), 'updates')),
    close() {
      for (const server of [downloads, registry, aptProxy]) server.close().closeAllConnections();
    },
  };
}
