/** The cluster's context in the user's talosconfig. Another cluster's context is never replaced. */
import { mkdir, readFile, realpath } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { parse, parseDocument, type Document } from 'yaml';
import { z } from 'zod';
import { parseCertificate, type Certificate } from '../../kubernetes/certificates';
import { withOriginalBytes } from '../../kubernetes/kubeconfig/undecodedComments';
import type { MachineRecord } from '../../machines/record';
import type { Workstation } from '../../machines/system';
import type { Activity } from '../../support/activity';
import { digestOf } from '../../support/config';
import { codeOf, SlipwayError } from '../../support/errors';
import { decodeText, SAVE_AS_UTF8, whyGarbled } from '../../support/text';
import { garbledValues } from '../../support/yamlValues';
import { adminTalosconfig } from './talosctl';

const contextsSchema = z.object({
  contexts: z.record(z.string(), z.looseObject({ ca: z.string() })),
});

interface Talosconfig {
  path: string;
  bytes: Buffer;
  document: Document;
}

export async function open({ env }: Workstation): Promise<Talosconfig> {
  // As talosctl does. On Windows, Git's shell may set a HOME that is somewhere else.
  const home = process.platform === 'win32' ? env.USERPROFILE : env.HOME;
  const named = env.TALOSCONFIG || join(home ?? homedir(), '.talos', 'config');
  const path = await realpath(named).catch(() => named);
  const bytes = await readFile(path).catch((error: unknown) => {
    if (codeOf(error) !== 'ENOENT') throw error;
    return Buffer.alloc(0);
  });
  const text = decodeText(bytes);
  const document: Document = parseDocument(text);
  if (text.includes('\0') || garbledValues(document, text).length > 0) {
    throw new SlipwayError(`${path} ${whyGarbled(text)}. Slipway did not change it.`, {
      hint: SAVE_AS_UTF8,
    });
  }
  if (document.errors.length === 0) return { path, bytes, document };
  throw new SlipwayError(`${path} is not valid YAML, so Slipway did not change it.`, {
    hint: 'Repair it, or set TALOSCONFIG to another file.',
  });
}

async function save({ path, bytes, document }: Talosconfig): Promise<void> {
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  const content = withOriginalBytes(document.toString({ lineWidth: 0 }), bytes);
  await writeFileAtomic(path, content, { mode: 0o600 });
}

/** The secrets' ID is the digest of the same CA. */
function holdsOurs(document: Document, { cluster, secretsId }: MachineRecord): boolean {
  return digestOf(document.getIn(['contexts', cluster.name, 'ca']) ?? '') === secretsId;
}

export async function mergeTalosconfig(
  workstation: Workstation,
  controlPlanes: [MachineRecord, ...MachineRecord[]],
  activity: Activity,
): Promise<void> {
  const [record] = controlPlanes;
  const { name } = record.cluster;
  const generated = contextsSchema.parse(
    parse(await adminTalosconfig(workstation, record, activity)),
  );
  const file = await open(workstation);
  const { path, document } = file;
  if (document.hasIn(['contexts', name]) && !holdsOurs(document, record)) {
    activity.warn(
      `${path} has a context ${name} for another cluster, so Slipway did not change it. Remove that context so that Slipway can add the one for this cluster.`,
    );
    return;
  }
  // Never the virtual IP, which is down exactly when talosctl is needed most.
  const endpoints = controlPlanes.flatMap(({ address }) => address ?? []);
  for (const [key, value] of Object.entries({ ...generated.contexts[name], endpoints })) {
    document.setIn(['contexts', name, key], value);
  }
  if (!document.get('context')) document.set('context', name);
  await save(file);
  activity.status(`The context ${name} is in ${path}`);
}

export async function talosconfigCertificate(
  workstation: Workstation,
  record: MachineRecord,
): Promise<Certificate | undefined> {
  const { path, document } = await open(workstation);
  const { name } = record.cluster;
  const data = document.getIn(['contexts', name, 'crt']);
  if (!holdsOurs(document, record) || typeof data !== 'string') return undefined;
  return parseCertificate(
    { name: 'talosconfig', renewedBy: 'slipway' },
    Buffer.from(data, 'base64').toString(),
    `The context ${name} in ${path}`,
  );
}

export async function removeTalosconfig(
  workstation: Workstation,
  record: MachineRecord,
): Promise<void> {
  const { name } = record.cluster;
  const file = await open(workstation);
  const { document } = file;
  if (!holdsOurs(document, record)) return;
  document.deleteIn(['contexts', name]);
  if (document.get('context') === name) document.set('context', '');
  await save(file);
}
