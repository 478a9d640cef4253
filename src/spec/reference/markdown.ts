import * as z from 'zod';
import { formatBytes } from '../../support/format';
import { defaultSize, minimumSize, type Size } from '../defaults';
import * as limits from '../limits';
import type { AllRules } from '../rules';
import { formsOf, notesOf, unwrap } from '../schema/builders';
import { clusterFile } from '../schema/cluster';
import { machine, machineSettings, pool } from '../schema/machines';
import { secret } from '../schema/values';
import { VM_OPTIONS } from '../vmOptions';

type Row = string[];

/** Fills each `{{name}}` of the template with a table made from the definition. */
export function toMarkdown(template: string, all: AllRules): string {
  const tables = new Map([
    ['keys', keyTable(clusterFile(all))],
    ['pool', keyTable(pool, machineSettings)],
    ['machine', keyTable(machine, machineSettings)],
    ['settings', keyTable(machineSettings)],
    ['vmOptions', vmOptionTable()],
    ['secret', keyTable(secret)],
    ['distributions', distributionTable(all)],
    ['sizes', sizeTable(all)],
    ['limits', limitTable()],
  ]);
  const page = template.replace(/\{\{(\w+)\}\}/g, (_, name: string) => {
    const filled = tables.get(name);
    if (!filled) throw new Error(`The template names a table "${name}" that does not exist.`);
    return filled;
  });
  return `<!-- Made by "npm run generate" from src/spec. Edit that, not this file. -->\n\n${page}`;
}

function table(header: Row, rows: Row[]): string {
  const lines = [header, header.map(() => '---'), ...rows];
  return lines.map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

function keyTable(section: z.ZodObject, except?: z.ZodObject): string {
  const rows = Object.entries<z.core.$ZodType>(section.shape)
    .filter(([key]) => !except || !Object.hasOwn(except.shape, key))
    .flatMap(([key, field]) => keyRows(key, field));
  return table(['Key', 'Value', 'Meaning'], rows);
}

function keyRows(name: string, field: z.core.$ZodType): Row[] {
  const schema = unwrap(field);
  const { description, default: fallback } = notesOf(schema);
  const isRequired = schema === field && !name.endsWith('<name>');
  const meaning = [
    isRequired ? '**Required.**' : '',
    description,
    fallback === undefined ? '' : `Default: \`${fallback}\`.`,
  ];
  return [[`\`${name}\``, kindOf(schema), meaning.join(' ').trim()], ...innerRows(name, schema)];
}

function innerRows(name: string, schema: z.core.$ZodType): Row[] {
  const { heading } = notesOf(schema);
  // A pool may have keys of its own, beside those of every pool.
  const isPool = heading === notesOf(pool).heading;
  if (heading && !isPool) return [];
  const forms = formsOf(schema);
  if (forms) return innerRows(name, forms.map);
  if (schema instanceof z.ZodArray) return innerRows(`${name}[]`, schema.element);
  if (schema instanceof z.ZodRecord) return keyRows(`${name}.<name>`, schema.valueType);
  if (!(schema instanceof z.ZodObject)) return [];
  return Object.entries<z.core.$ZodType>(schema.shape)
    .filter(([key]) => !isPool || !Object.hasOwn(pool.shape, key))
    .flatMap(([key, field]) => keyRows(`${name}.${key}`, field));
}

function kindOf(schema: z.core.$ZodType): string {
  const { heading, dialect, expected, refuseDocument } = notesOf(schema);
  if (heading) return link(heading);
  if (dialect) return `${link('Raw config')}${refuseDocument ? ', or a path' : ''}`;
  const forms = formsOf(schema);
  if (forms) return `${kindOf(forms.single)}; or a ${kindOf(forms.map)}`;
  if (schema instanceof z.ZodArray) return `list, each: ${kindOf(schema.element)}`;
  return expected?.replace(/\S*:\/\/\S*[^\s,]|\b\w+:\/\//g, '`$&`') ?? 'map';
}

function link(heading: string): string {
  const words = heading.toLowerCase();
  return `[${words}](#${words.replaceAll(' ', '-')})`;
}

function vmOptionTable(): string {
  const effects = { live: 'Live', hotplug: 'Hot-plug, or reboot', reboot: 'Reboot' };
  const rows = [...VM_OPTIONS].map(([name, { description, applies, indexes }]) => {
    const names = (indexes ?? ['']).map((index) => `\`${name.replace('#', `${index}`)}\``);
    return [names.join(' to '), description, effects[applies]];
  });
  return table(['Option', 'Meaning', 'A change'], rows);
}

function distributionTable(all: AllRules): string {
  const rows = all.map(({ name, versions, podNetwork }) => {
    const { podCidr, serviceCidr } = podNetwork;
    return [name, `\`${versions.default}\``, podCidr, serviceCidr];
  });
  return table(['Distribution', '`version`', '`network.podCidr`', '`network.serviceCidr`'], rows);
}

function sizeTable(all: AllRules): string {
  const inWords = ({ cpu, memoryMiB, diskGiB }: Size): string =>
    `${cpu} CPU, ${memoryMiB} MiB, ${diskGiB} GiB`;
  const nodes = all.flatMap((rules) =>
    (['control-plane', 'worker'] as const).map((role) => [
      `${rules.name} ${role.replace('-', ' ')}`,
      inWords(defaultSize(rules, role)),
      inWords(minimumSize(rules, role)),
    ]),
  );
  const bootstrapped = all.find(({ bootstrapKey }) => bootstrapKey) ?? all[0];
  const others = (['balancer', 'database', 'bootstrap'] as const).map((role) => [
    role,
    inWords(defaultSize(bootstrapped, role)),
    inWords(minimumSize(bootstrapped, role)),
  ]);
  return table(['Machine', 'Default', 'Minimum'], [...nodes, ...others]);
}

function limitTable(): string {
  return table(
    ['What', 'Limit'],
    [
      ['Size of the file', formatBytes(limits.MAX_SPEC_BYTES)],
      ['Machines in all pools together', `${limits.MAX_MACHINES}`],
      ['Entries of one list or map (of a raw config: its top level)', `${limits.MAX_ITEMS}`],
      ['`extraDisks` or `pci` entries of one machine', `${limits.MAX_DEVICES}`],
      ['`nics` of one machine', `${limits.MAX_NICS}`],
      ['Levels of nesting', `${limits.MAX_DEPTH}`],
      ['Text that all aliases together stand for', formatBytes(limits.MAX_ALIAS_BYTES)],
      ['Bases above one spec', `${limits.MAX_BASES}`],
      ['Bases and patch files of one spec', `${limits.MAX_INCLUDED_FILES}`],
      ['Their size together, with aliases written out', formatBytes(limits.MAX_INCLUDED_BYTES)],
      ['Problems listed', `${limits.MAX_PROBLEMS}`],
    ],
  );
}
