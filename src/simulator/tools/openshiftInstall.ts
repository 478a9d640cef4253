/** A stand-in for openshift-install. It fails on any command line that it does not simulate. */
import { createHash, randomBytes } from 'node:crypto';
import { mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { parse, stringify } from 'yaml';
import { z } from 'zod';
import { createAuthority } from '../certificates';
import { adminKubeconfig } from '../guests/kubeApi/server';
import { assetsFile, type Assets } from '../guests/scripted/okd/cluster';
import { fileEntry, loginSection, pointerConfig } from '../guests/scripted/okd/ignition';
import { lookUp } from '../internet';
import { coreOsFormats, coreOsUrl, releaseImage, type CoreOsPlatform } from '../okdReleases';
import type { StandIn } from './standIn';

const stateFile = '.openshift_install_state.json';
const schedulerFile = 'manifests/cluster-scheduler-02-config.yml';

function hasLogins(text: string): boolean {
  const schema = z.object({ auths: z.record(z.string(), z.object({ auth: z.string() })) });
  try {
    return Object.keys(schema.parse(JSON.parse(text)).auths).length > 0;
  } catch {
    return false;
  }
}

const cidrs = z.array(z.looseObject({ cidr: z.cidrv4() })).min(1);
const installConfigSchema = z.looseObject({
  apiVersion: z.literal('v1'),
  metadata: z.looseObject({ name: z.hostname() }),
  baseDomain: z.hostname(),
  controlPlane: z.looseObject({ name: z.literal('master'), replicas: z.int().min(1) }),
  compute: z.array(z.looseObject({ name: z.literal('worker'), replicas: z.int() })).length(1),
  networking: z.looseObject({
    networkType: z.literal('OVNKubernetes'),
    clusterNetwork: cidrs,
    machineNetwork: cidrs,
    serviceNetwork: z.array(z.cidrv4()).length(1),
  }),
  platform: z.strictObject({ none: z.strictObject({}) }),
  pullSecret: z.string().refine(hasLogins, 'auths required'),
  sshKey: z.string().default(''),
  fips: z.boolean().optional(),
});

async function put(folder: string, name: string, content: string): Promise<void> {
  await mkdir(dirname(join(folder, name)), { recursive: true });
  await writeFile(join(folder, name), content, { mode: 0o640 });
}

/** Deletes the file after reading it, as the real installer does. */
async function consume(folder: string, name: string): Promise<unknown> {
  const text = await readFile(join(folder, name), 'utf8');
  await rm(join(folder, name));
  return parse(text);
}

async function createManifests(folder: string): Promise<void> {
  const result = installConfigSchema.safeParse(await consume(folder, 'install-config.yaml'));
  if (!result.success) {
    const faults = result.error.issues.map(({ path, message }) => `${path.join('.')}: ${message}`);
    throw new Error(`invalid "install-config.yaml" file: ${faults.join(', ')}`);
  }
  const spec = { mastersSchedulable: result.data.compute[0]?.replicas === 0 };
  await put(folder, stateFile, JSON.stringify(result.data));
  await put(folder, schedulerFile, stringify({ kind: 'Scheduler', spec }));
}

async function createIgnitionConfigs(folder: string, version: string): Promise<void> {
  const config = installConfigSchema.parse(parse(await readFile(join(folder, stateFile), 'utf8')));
  const schedulerSchema = z.object({ spec: z.object({ mastersSchedulable: z.boolean() }) });
  const scheduler = schedulerSchema.parse(await consume(folder, schedulerFile));
  const zone = `${config.metadata.name}.${config.baseDomain}`;
  const authority = await createAuthority('CN=kube-apiserver-lb-signer');
  const configAuthority = await createAuthority('CN=root-ca');
  const assets: Assets = {
    version,
    zone,
    controlPlanes: config.controlPlane.replicas,
    ...scheduler.spec,
    sshKeys: config.sshKey.split('\n').filter(Boolean),
    authority,
    configAuthority,
  };
  const bootstrap = {
    ignition: { version: '3.2.0' },
    passwd: loginSection(assets.sshKeys),
    storage: { files: [fileEntry(assetsFile, JSON.stringify(assets))] },
  };
  const names = { cluster: config.metadata.name, user: 'admin', context: 'admin' };
  const kubeconfig = await adminKubeconfig({ authority }, `https://api.${zone}:6443`, names);
  await put(folder, 'bootstrap.ign', JSON.stringify(bootstrap));
  await put(folder, 'master.ign', pointerConfig(zone, 'master', configAuthority.cert));
  await put(folder, 'worker.ign', pointerConfig(zone, 'worker', configAuthority.cert));
  await put(folder, 'auth/kubeconfig', kubeconfig);
  await put(folder, 'auth/kubeadmin-password', `simulated-${randomBytes(7).toString('hex')}`);
}

function stream(): object {
  const artifacts = Object.entries(coreOsFormats).map(([platform, format]) => {
    const location = coreOsUrl(platform as CoreOsPlatform);
    const hash = createHash('sha256').update(lookUp(location)?.body ?? '');
    const disk = { location, sha256: hash.digest('hex') };
    return [platform, { formats: { [format]: { disk } } }] as const;
  });
  return {
    stream: 'c10s',
    architectures: { x86_64: { artifacts: Object.fromEntries(artifacts) } },
  };
}

/** Each release has its own launcher, in a folder named after the release. */
export const openshiftInstall: StandIn = async ({ args, cwd, folder }) => {
  const version = basename(folder);
  const options = { dir: { type: 'string' } } as const;
  const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
  const assets = resolve(cwd, values.dir ?? '.');
  const command = positionals.join(' ');
  if (command === 'version')
    return `${join(folder, 'openshift-install')} ${version}\nrelease image ${releaseImage(version)}\n`;
  if (command === 'coreos print-stream-json') return JSON.stringify(stream());
  if (command === 'create manifests') await createManifests(assets);
  else if (command === 'create ignition-configs') await createIgnitionConfigs(assets, version);
  else throw new Error(`the command '${command}' is not simulated`);
  return '';
};
