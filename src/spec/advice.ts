import * as z from 'zod';
import { listInWords } from '../support/format';
import type { Problem, SpecPath } from './model';
import { closest, didYouMean, error, formatPath } from './problems';
import { notesOf, Refusal, unwrap } from './schema/builders';
import type { TreeNode } from './yaml/tree';

/** The names that Proxmox, Terraform and Ansible use for each key. Lower case, no separators. */
const OTHER_WORDS = new Map(
  Object.entries({
    address: ['ip', 'ipaddress', 'vip'],
    addresses: ['range', 'cidr', 'subnet', 'ips'],
    authorizedKeys: ['keys', 'sshkeys', 'publickeys'],
    controlPlane: ['master', 'masters', 'servers'],
    count: ['replicas', 'instances'],
    cpu: ['cores', 'vcpu', 'vcpus'],
    disk: ['disksize'],
    distribution: ['distro'],
    dns: ['nameserver', 'nameservers', 'dnsservers'],
    gateway: ['gw'],
    host: ['node', 'nodename', 'targetnode'],
    hosts: ['nodes'],
    memory: ['ram', 'mem'],
    startOnBoot: ['onboot'],
    storage: ['datastore', 'datastoreid'],
    user: ['username'],
    vlan: ['vlanid', 'vlantag'],
    workers: ['agents'],
  }).flatMap(([key, words]) => words.map((word) => [word, key] as const)),
);

interface KeyAdvice {
  problem: Problem;
  /** The key that the user probably meant, which is then not also reported as missing. */
  meant?: SpecPath;
}

export function adviseOnKey(
  definition: z.ZodObject,
  parent: SpecPath,
  key: string,
  known: string[],
  written: ReadonlyMap<string, unknown>,
): KeyAdvice {
  const path = [...parent, key];
  // YAML reads "key:value" and "key=value" as a single key.
  const [name = key] = key.split(/[:=\s]/, 1);
  if (name !== key && known.includes(name)) {
    const meant = [...parent, name];
    const message = `${formatPath(meant)} needs a colon and a space before its value.`;
    return { problem: error(meant, message), meant };
  }

  const unknown = `${formatPath(path)} is an unknown key. ${refusalOfText(key).reason}`.trim();
  const otherWord = OTHER_WORDS.get(key.toLowerCase().replace(/[-_]/g, ''));
  const near = otherWord && known.includes(otherWord) ? otherWord : closest(key, known);
  if (near) {
    const problem = error(path, `${unknown} ${didYouMean(near)}`, near);
    return { problem, meant: written.has(near) ? undefined : [...parent, near] };
  }
  const homes = homesOf(definition, key);
  const [home] = homes;
  if (home) {
    const places = homes.map((place) => (place.length ? `under ${place[0]}` : 'at the top level'));
    const advice = `It belongs ${listInWords(places, 'or')}. Check its position and indentation.`;
    const meant = homes.length === 1 ? [...home, key] : undefined;
    return { problem: error(path, `${unknown} ${advice}`), meant };
  }
  return { problem: error(path, `${unknown} The valid keys here are ${listInWords(known)}.`) };
}

/** Finds where this key is valid: at the top level, or in a section directly below it. */
function homesOf(definition: z.ZodObject, key: string): SpecPath[] {
  if (Object.hasOwn(definition.shape, key)) return [[]];
  return Object.entries<z.core.$ZodType>(definition.shape).flatMap(([name, field]) => {
    const section = unwrap(field);
    return section instanceof z.ZodObject && Object.hasOwn(section.shape, key) ? [[name]] : [];
  });
}

export function mustBeMap(schema: z.core.$ZodType, node: TreeNode, path: SpecPath): string {
  const name = formatPath(path);
  if (node.kind === 'scalar' && /^[\w./-]+(=|:[^/])/.test(node.text)) {
    return `${name} must be a map. Write each entry as "key: value", with a space after the colon.`;
  }
  if (schema instanceof z.ZodRecord) {
    return `${name} must be a map. Write each name, then a colon, then its settings or value.`;
  }
  if (notesOf(schema).refuseDocument) {
    return `${name} must be a map of keys and values, or the path of a file on this computer.`;
  }
  if (!(schema instanceof z.ZodObject)) return `${name} must be a map of keys and values.`;
  const keys = Object.keys(schema.shape);
  if (keys.includes(String(path.at(-1)))) {
    return `${name} must be nested under a name, as in ${formatPath(path.toSpliced(-1, 0, 'main'))}.`;
  }
  return `${name} must be a map, with keys such as ${keys.slice(0, 3).join(', ')}.`;
}

/** Points out non-ASCII characters, which are hard to spot in a value that looks right. */
export function refusalOfText(text: string): Refusal {
  const reason = 'It contains a non-ASCII character, such as a curly quote or a no-break space.';
  return new Refusal(/\P{ASCII}/u.test(text) ? reason : '');
}
