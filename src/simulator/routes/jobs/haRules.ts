// Where HA may run a guest: rules on PVE 9, groups on PVE 8.
import type { PveVersion } from '../../access/roles';
import { ApiError } from '../../model/apiError';
import type { Config } from '../../model/guest';
import type { Sections } from '../../model/guestJobs';
import { splitList } from '../../model/values';
import type { Call, Route } from '../route';
import { toChangeHa, toReadHa } from './haResources';
import { digestOfSections, requireSectionsDigest, shownSection, updatedSection } from './sections';

/** Describes either the rules file or the groups file. */
interface Placement {
  idKey: 'rule' | 'group';
  sections(call: Call): Sections;
  requireValid(call: Call, id: string, section: Config): void;
  requireUnused(call: Call, id: string): void;
}

function requireValidRule({ datacenter }: Call, id: string, rule: Config): void {
  const resources = splitList(rule.resources);
  if (resources.length === 0) throw new Error('no resources were specified');
  const unmanaged = resources.filter((sid) => !datacenter.haResources.has(sid));
  if (unmanaged.length > 0) {
    throw new Error(`cannot use unmanaged resource(s) ${unmanaged.join(', ')}.`);
  }
  const unknown = splitList(rule.nodes)
    .map((node) => node.replace(/:\d+$/, ''))
    .filter((node) => !datacenter.hosts.has(node));
  if (unknown.length > 0) throw new Error(`cannot use non-existent node(s) ${unknown.join(', ')}.`);
  if (rule.type !== 'resource-affinity') return;
  const refuse = (why: string): Error =>
    new ApiError(400, `Rule '${id}' is invalid.`, { resources: why });
  if (resources.length < 2)
    throw refuse('rule is ineffective as there are less than two resources');
  if (rule.affinity === 'negative' && resources.length > datacenter.hosts.size) {
    throw refuse('rule defines more resources than available nodes');
  }
}

const rules: Placement = {
  idKey: 'rule',
  sections: ({ datacenter }) => datacenter.haRules,
  requireValid: requireValidRule,
  requireUnused: () => undefined,
};

const groupActions: Record<string, string> = { POST: 'create', PUT: 'update', DELETE: 'delete' };

const groups: Placement = {
  idKey: 'group',
  sections: ({ datacenter }) => datacenter.haGroups,
  requireValid: () => undefined,
  requireUnused({ datacenter }, id) {
    const [sid] = [...datacenter.haResources].find(([, { group }]) => group === id) ?? [];
    if (sid) throw new Error(`delete ha group failed: ha group is used by service '${sid}'`);
  },
};

function routesOf(placement: Placement): Route[] {
  const { idKey } = placement;
  const path = `/cluster/ha/${idKey}s`;
  const idOf = ({ params }: Call): string => params.text(idKey);

  function existing(call: Call): Config {
    const section = placement.sections(call).get(idOf(call));
    if (!section) throw new Error(`no such ha ${idKey} '${idOf(call)}'`);
    return section;
  }

  function rowOf(call: Call, id: string, section: Config): object {
    const digest = digestOfSections(placement.sections(call));
    return { [idKey]: id, type: idKey, ...shownSection(section), digest };
  }

  function list(call: Call): object[] {
    const resource = call.params.optional('resource');
    return [...placement.sections(call)]
      .filter(([, { type }]) => (call.params.optional('type') ?? type) === type)
      .filter(([, { resources }]) => !resource || splitList(resources).includes(resource))
      .map(([id, section]) => rowOf(call, id, section));
  }

  function write(call: Call, section: Config): void {
    placement.requireValid(call, idOf(call), section);
    placement.sections(call).set(idOf(call), section);
  }

  function create(call: Call): void {
    if (placement.sections(call).has(idOf(call))) {
      const name = idKey === 'rule' ? 'HA rule' : 'ha group ID';
      throw new Error(`create ha ${idKey} failed: ${name} '${idOf(call)}' already defined`);
    }
    write(call, call.params.except(idKey));
  }

  function update(call: Call): void {
    requireSectionsDigest(call, placement.sections(call));
    write(call, updatedSection(call, existing(call), idKey));
  }

  function remove(call: Call): void {
    placement.requireUnused(call, idOf(call));
    placement.sections(call).delete(idOf(call));
  }

  const read = (call: Call): object => rowOf(call, idOf(call), existing(call));
  return [
    { method: 'GET', path, needs: toReadHa, handle: list },
    { method: 'POST', path, needs: toChangeHa, handle: create },
    { method: 'GET', path: `${path}/{${idKey}}`, needs: toReadHa, handle: read },
    { method: 'PUT', path: `${path}/{${idKey}}`, needs: toChangeHa, handle: update },
    { method: 'DELETE', path: `${path}/{${idKey}}`, needs: toChangeHa, handle: remove },
  ];
}

/** PVE 9 still publishes the HA group routes, but rejects every call to them. */
function migrated(route: Route): Route {
  const action = groupActions[route.method] ?? 'read';
  const isList = route.method === 'GET' && route.path.endsWith('groups');
  const what = isList ? 'index groups' : `${action} group`;
  return {
    ...route,
    handle() {
      throw new Error(`cannot ${what}: ha groups have been migrated to rules`);
    },
  };
}

export function haRuleRoutes(pve: PveVersion): Route[] {
  return pve === 8 ? routesOf(groups) : [...routesOf(rules), ...routesOf(groups).map(migrated)];
}
