import { createAuthority } from '../../../certificates';
import { parseFlags } from '../shell/flags';
import { notSimulated, type Program, withSubcommands } from '../shell/process';

/** Creates a key and a certificate that a client can pin. The key is always elliptic-curve. */
const request: Program = async (args, { files }) => {
  const valued = ['days', 'subj', 'addext', 'newkey', 'keyout', 'out'].map((name) => `${name}=`);
  const longArgs = args.map((arg) => arg.replace(/^-/, '--'));
  const flags = parseFlags(longArgs, ['x509', 'nodes', ...valued]);
  const [subject, keyFile, file] = ['subj', 'keyout', 'out'].map((name) => flags.value(name));
  if (!subject || !keyFile || !file || !flags.has('x509') || !flags.has('nodes')) {
    throw notSimulated('a request without -x509, -nodes, -subj, -keyout and -out');
  }
  const names = flags.values('addext').flatMap((extension) => {
    const list = /^subjectAltName=((?:(?:IP|DNS):[\w.:-]+,?)+)$/.exec(extension)?.[1];
    if (!list) throw notSimulated(`the extension '${extension}'`);
    return list.split(',').map((name) => name.replace(/^\w+:/, ''));
  });

  const name = subject.slice(1).replaceAll('/', ', ');
  const { cert, key } = await (await createAuthority(name)).issueServer(name, names);
  files.write(keyFile, key);
  files.setAttributes(keyFile, { mode: 0o600 });
  files.write(file, cert);
};

export const openssl = withSubcommands({ req: request });
