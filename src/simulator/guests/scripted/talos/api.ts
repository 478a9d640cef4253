/** The Talos API. The real one is gRPC, but this one takes `POST /<command>` and returns text. */
import { createServer } from 'node:https';
import { text } from 'node:stream/consumers';
import type { CertificateAuthority } from '../../../certificates';
import { simulatedHeader } from '../../kubeApi/server';
import { ProgramError } from '../shell/process';
import type { System } from '../system';

export const talosPort = 50000;

export type TalosCommands = Record<
  string,
  ((body: string) => string | Promise<string>) | undefined
>;

export function rpcError(code: string, description: string): ProgramError {
  return new ProgramError(`rpc error: code = ${code} desc = ${description}`);
}

async function run(commands: TalosCommands, name: string, body: string): Promise<[number, string]> {
  try {
    const command = commands[name];
    if (!command) throw rpcError('Unimplemented', `${name} is not simulated`);
    return [200, await command(body)];
  } catch (error) {
    if (!(error instanceof ProgramError)) throw error;
    return [500, error.message];
  }
}

/** The TLS handshake requires a client certificate from the same CA. */
export async function serveTalosApi(
  system: System,
  authority: CertificateAuthority,
  commands: TalosCommands,
): Promise<void> {
  const certificate = await authority.issueServer('CN=apid', system.addresses);
  const tls = { ...certificate, ca: authority.cert, requestCert: true };
  const server = createServer(tls, (request, response) => {
    text(request)
      .then((body) => run(commands, request.url?.slice(1) ?? '', body))
      .then(
        ([status, body]) => response.writeHead(status, { [simulatedHeader]: 'true' }).end(body),
        () => response.destroy(),
      );
  });
  system.listen(talosPort, system.process(), {
    accept: (socket) => server.emit('connection', socket),
  });
}
