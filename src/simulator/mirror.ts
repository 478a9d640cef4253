import { createServer, type IncomingMessage, type Server } from 'node:http';
import { text } from 'node:stream/consumers';
import type { Internet } from './internet';

async function answer(internet: Internet, request: IncomingMessage): Promise<[number, Buffer]> {
  const url = `https:/${request.url}`;
  const isPost = request.method === 'POST';
  try {
    const file = isPost ? internet.post?.(url, await text(request)) : internet.lookUp(url);
    if (file) return [isPost ? 201 : 200, file.body];
    return [404, Buffer.from('The simulated internet has no such file.\n')];
  } catch (error) {
    return [400, Buffer.from(String(error))];
  }
}

/** Serves `https://HOST/PATH` of the simulated internet as `/HOST/PATH`. */
export function createMirror(internet: Internet): Server {
  return createServer((request, response) => {
    void answer(internet, request).then(([status, body]) =>
      response.writeHead(status, { 'Content-Length': body.length }).end(body),
    );
  });
}

/** Returns the simulated internet, extended so that the mirror's own URLs work too. */
export function withMirror(internet: Internet, mirrorUrl: string): Internet {
  return { lookUp: (url) => internet.lookUp(url.replace(`${mirrorUrl}/`, 'https://')) };
}
